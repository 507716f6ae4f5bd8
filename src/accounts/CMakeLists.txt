pkg_check_modules(cjose REQUIRED IMPORTED_TARGET cjose)

sandkeep_layer(accounts sandkeep_memory)
target_link_libraries(sandkeep_accounts PRIVATE PkgConfig::cjose)
