# Runs on the installed tree before it is packed, and adds what Debian's policy asks for.

set(here ${CMAKE_CURRENT_LIST_DIR})
set(root ${CPACK_TEMPORARY_DIRECTORY})
set(share ${root}/usr/share)
set(docs ${share}/doc/sandkeep)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

configure_file(${here}/config.toml ${root}/etc/sandkeep/config.toml COPYONLY)
configure_file(${here}/apparmor-profile ${share}/sandkeep/apparmor-profile COPYONLY)
configure_file(${here}/lintian-overrides ${share}/lintian/overrides/sandkeep COPYONLY)
configure_file(${here}/copyright ${docs}/copyright COPYONLY)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${docs}/changelog "sandkeep (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * See CHANGELOG.md.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
run(gzip --best --no-name ${docs}/changelog ${share}/man/man1/sandkeep.1)
run(chmod -R u=rwX,go=rX ${root})
