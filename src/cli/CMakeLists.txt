sandkeep_layer(cli sandkeep_transport)

add_executable(sandkeep main.cpp)
target_link_libraries(sandkeep PRIVATE sandkeep_cli CLI11::CLI11)
set_target_properties(sandkeep PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(sandkeep sandkeep_agent sandkeep_git_helper)
