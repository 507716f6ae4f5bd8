# What an instrumented build adds to the programs. Their own sources stay as they are.

set(SANDKEEP_REPORTS ${PROJECT_BINARY_DIR}/reports CACHE PATH "Where the sanitizers' reports go")

function(sandkeep_report_to folder options)
  string(MAKE_C_IDENTIFIER "reports_of_${ARGV2}" library)
  add_library(${library} OBJECT reports.cpp)
  target_compile_definitions(${library} PRIVATE REPORT_OPTIONS="log_path=${folder}/report ${options}")
  foreach(program IN LISTS ARGN)
    target_link_libraries(${program} PRIVATE ${library})
    target_link_options(${program} PRIVATE -Wl,--wrap=_Exit)
  endforeach()
endfunction()

sandkeep_report_to(${SANDKEEP_REPORTS} "" sandkeep sandkeep_git_helper)
# The `runc` beside this file mounts that folder. An image has no symbolizer, and the agent never
# exits to look for leaks.
sandkeep_report_to(/.sandkeep/reports "symbolize=0 detect_leaks=0" sandkeep_agent)

# The sanitizers need the dynamic loader, so this agent runs only on an image with a recent glibc.
get_target_property(options sandkeep_agent LINK_OPTIONS)
list(REMOVE_ITEM options -static -s)
set_property(TARGET sandkeep_agent PROPERTY LINK_OPTIONS ${options} -static-libstdc++ -static-libgcc)
