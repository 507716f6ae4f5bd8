sandkeep_layer(sandbox sandkeep_config sandkeep_git sandkeep_guest sandkeep_skills OpenSSL::Crypto)
target_link_libraries(sandkeep_sandbox PRIVATE spdlog::spdlog SQLite::SQLite3)
