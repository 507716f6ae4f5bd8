sandkeep_layer(git sandkeep_base sandkeep_egress)

# libgit2 parses what remote servers send, so it stays out of the daemon, in a program of its own.
find_package(OpenSSL 3 REQUIRED)
pkg_check_modules(libgit2 REQUIRED IMPORTED_TARGET libgit2>=1.7) # For shallow fetches.

file(GLOB helper_sources CONFIGURE_DEPENDS helper/*.cpp)
add_executable(sandkeep_git_helper ${helper_sources})
target_precompile_headers(sandkeep_git_helper REUSE_FROM sandkeep_base)
target_link_libraries(sandkeep_git_helper PRIVATE sandkeep_git OpenSSL::SSL PkgConfig::libgit2)
set_target_properties(sandkeep_git_helper PROPERTIES
  OUTPUT_NAME git-helper
  RUNTIME_OUTPUT_DIRECTORY "${SANDKEEP_SUPPORT_DIR}")
