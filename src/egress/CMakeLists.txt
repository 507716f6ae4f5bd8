find_package(OpenSSL 3 REQUIRED GLOBAL)

sandkeep_layer(egress sandkeep_base OpenSSL::SSL)
