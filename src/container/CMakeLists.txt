sandkeep_layer(container sandkeep_base sandkeep_egress)
sandkeep_support_files(. image/*)
