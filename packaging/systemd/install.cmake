# Runs at install time, since the units name the program and `--prefix` may move it.

function(install_units manager boot_target)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)
  # CPack installs into a folder of its own, which is not where the program will be.
  set(program ${prefix}/bin/sandkeep)
  if(CPACK_PACKAGING_INSTALL_PREFIX)
    set(program ${CPACK_PACKAGING_INSTALL_PREFIX}/bin/sandkeep)
  endif()
  foreach(unit sandkeep.service sandkeep-hibernate.service)
    set(path ${prefix}/lib/systemd/${manager}/${unit})
    message(STATUS "Installing: $ENV{DESTDIR}${path}")
    configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/${unit}.in $ENV{DESTDIR}${path} @ONLY
                   NO_SOURCE_PERMISSIONS)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES ${path})
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} PARENT_SCOPE)
endfunction()

install_units(system multi-user.target)
install_units(user default.target)
