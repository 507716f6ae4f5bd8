sandkeep_layer(egress sandkeep_base)
