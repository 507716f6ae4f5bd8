sandkeep_layer(container sandkeep_base sandkeep_egress)
sandkeep_support_files(. image/*)

add_executable(sandkeep_fusermount fusermount/main.cpp)
set_target_properties(sandkeep_fusermount PROPERTIES
  OUTPUT_NAME fusermount
  RUNTIME_OUTPUT_DIRECTORY "${SANDKEEP_SUPPORT_DIR}/fuse")
add_dependencies(sandkeep_container sandkeep_fusermount)
