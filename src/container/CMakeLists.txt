sandkeep_layer(container sandkeep_base)
sandkeep_support_files(. build-image)
