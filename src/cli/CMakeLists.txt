sandkeep_layer(cli sandkeep_transport)

add_executable(sandkeep main.cpp)
target_link_libraries(sandkeep PRIVATE sandkeep_cli CLI11::CLI11)
set_target_properties(sandkeep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(sandkeep sandkeep_agent sandkeep_git_helper)

# The builder's own configuration has no say in the manual page.
add_custom_command(
  TARGET sandkeep POST_BUILD
  COMMAND sandkeep --config /dev/null reference --man > ${PROJECT_BINARY_DIR}/sandkeep.1
  BYPRODUCTS ${PROJECT_BINARY_DIR}/sandkeep.1
  VERBATIM)
