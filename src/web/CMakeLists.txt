add_subdirectory(page)
sandkeep_layer(web sandkeep_page sandkeep_tools)
