sandkeep_layer(guest sandkeep_base)

# Static, so that it runs on any image and whatever a step does to the sandbox's libraries.
add_executable(sandkeep_agent main.cpp)
target_link_libraries(sandkeep_agent PRIVATE sandkeep_guest)
target_link_options(sandkeep_agent PRIVATE -static -s -Wl,--gc-sections)
set_target_properties(sandkeep_agent PROPERTIES OUTPUT_NAME agent
                                                RUNTIME_OUTPUT_DIRECTORY ${SANDKEEP_SUPPORT_DIR}/guest)

sandkeep_support_files(guest adopt-clone rebuild run-setup bin/* python/*.py site/*.py)
