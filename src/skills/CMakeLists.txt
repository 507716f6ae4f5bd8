pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

sandkeep_layer(skills sandkeep_base)
target_link_libraries(sandkeep_skills PRIVATE PkgConfig::yaml)
