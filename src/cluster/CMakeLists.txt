sandkeep_layer(cluster sandkeep_config OpenSSL::SSL)
