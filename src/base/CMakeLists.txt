sandkeep_layer(base Boost::headers nlohmann_json::nlohmann_json Threads::Threads)
target_include_directories(sandkeep_base PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(sandkeep_base PUBLIC BOOST_ASIO_SEPARATE_COMPILATION
                                                SANDKEEP_VERSION="${PROJECT_VERSION}")
target_precompile_headers(
  sandkeep_base PRIVATE <filesystem> <boost/asio/awaitable.hpp> <boost/asio/co_spawn.hpp>
  <boost/asio/io_context.hpp> <boost/asio/local/stream_protocol.hpp> <boost/asio/steady_timer.hpp>
  <boost/asio/use_awaitable.hpp> <fmt/format.h> <nlohmann/json.hpp>)
set_source_files_properties(libraries.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                                                     COMPILE_OPTIONS -ffunction-sections)
