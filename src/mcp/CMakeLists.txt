sandkeep_layer(mcp sandkeep_base)
