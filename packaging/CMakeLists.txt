# What `cmake --install` and the Debian package put where. The program finds its support folder
# from its own place, so the folders under the prefix are fixed.

set(docs share/doc/sandkeep)

install(TARGETS sandkeep DESTINATION bin)
install(TARGETS sandkeep_agent DESTINATION ${SANDKEEP_SUPPORT}/guest)
install(TARGETS sandkeep_fusermount DESTINATION ${SANDKEEP_SUPPORT}/fuse)
install(TARGETS sandkeep_git_helper DESTINATION ${SANDKEEP_SUPPORT})
install(DIRECTORY ../schemas DESTINATION share/sandkeep)
install(DIRECTORY ../docs DESTINATION ${docs})
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${docs})
install(PROGRAMS ../examples/analysis.py DESTINATION ${docs}/examples)

# CRIU is fetched after installing, so it lies with the state, outside what a package owns.
file(CREATE_LINK /var/lib/sandkeep/criu ${CMAKE_CURRENT_BINARY_DIR}/criu SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/criu DESTINATION ${SANDKEEP_SUPPORT})

install(FILES completions/sandkeep DESTINATION share/bash-completion/completions)
install(FILES completions/_sandkeep DESTINATION share/zsh/site-functions)
install(FILES completions/sandkeep.fish DESTINATION share/fish/vendor_completions.d)
install(FILES ${PROJECT_BINARY_DIR}/sandkeep.1 DESTINATION share/man/man1)
install(PROGRAMS stop-every-daemon DESTINATION ${SANDKEEP_SUPPORT}/scripts)
install(SCRIPT systemd/install.cmake)

include(debian/package.cmake)
