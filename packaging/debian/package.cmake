# The Debian package, for the distribution and release that it is built on.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "sandkeep maintainers <maintainers@sandkeep.example>"
    CACHE STRING "The package's maintainer; the default is a placeholder")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "persistent sandboxes for AI chat apps, over MCP")
set(CPACK_PACKAGE_DESCRIPTION
    "sandkeep is a Model Context Protocol server that gives chat apps containers
with Python and bash. Data is loaded once, and a later chat resumes by the
sandbox's ID with the variables, files and packages still there.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)

set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# golang-github-containers-common holds the seccomp profile. mmdebstrap and the keys build images.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, debian-archive-keyring, \
golang-github-containers-common, mmdebstrap, python3, runc, uidmap")
# For buckets and backups, and for `image import`.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "rclone, skopeo, umoci, zstd")
# The example analysis serves a repository.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, git")

set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/stage.cmake)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/)

include(CPack)
