#pragma once

// The daemon's log. It never has a step's code or output.

#include <filesystem>
#include <string_view>

namespace sandkeep::sandbox {

/// Until this is called, the log goes to standard error. The file is rotated at 5 MiB.
void log_to(const std::filesystem::path& file);

void log_event(std::string_view message);
void log_warning(std::string_view message);

}  // namespace sandkeep::sandbox
