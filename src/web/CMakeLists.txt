sandkeep_layer(web sandkeep_tools)
