#include "sandkeep/sandbox/log.hpp"

#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "sandkeep/base/units.hpp"

namespace sandkeep::sandbox {
namespace {

std::shared_ptr<spdlog::logger>& logger() {
  static std::shared_ptr<spdlog::logger> current = spdlog::stderr_logger_mt("stderr");
  return current;
}

}  // namespace

void log_to(const std::filesystem::path& file) {
  logger() = spdlog::rotating_logger_mt("daemon", file, 5 * mib, 1);
  logger()->flush_on(spdlog::level::info);
}

void log_event(std::string_view message) {
  logger()->info(message);
}

void log_warning(std::string_view message) {
  logger()->warn(message);
}

}  // namespace sandkeep::sandbox
