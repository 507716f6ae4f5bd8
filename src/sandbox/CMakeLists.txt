sandkeep_layer(sandbox sandkeep_cluster sandkeep_git sandkeep_guest sandkeep_skills OpenSSL::Crypto)
target_link_libraries(sandkeep_sandbox PRIVATE spdlog::spdlog SQLite::SQLite3)
