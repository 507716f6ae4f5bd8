#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace sandkeep {

inline constexpr std::uint64_t kib = 1024;
inline constexpr std::uint64_t mib = 1024 * kib;
inline constexpr std::uint64_t gib = 1024 * mib;

using Duration = std::chrono::milliseconds;
/// Calendar time, for what is stored.
using Timestamp = std::chrono::sys_time<Duration>;
/// Monotonic time, for what is waited on.
using Deadline = std::chrono::steady_clock::time_point;

inline constexpr Deadline never = Deadline::max();

Timestamp timestamp_now();
Deadline deadline_in(Duration wait);

/// Reads "500ms", "45s", "1.5h" or "7d".
Duration parse_duration(std::string_view text);
/// Reads "512MiB" or "2GB".
std::uint64_t parse_size(std::string_view text);

std::string format_duration(Duration duration);
std::string format_size(std::uint64_t bytes);
/// RFC 3339, in UTC.
std::string format_timestamp(Timestamp time);

}  // namespace sandkeep
