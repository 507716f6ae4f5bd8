#include "sandkeep/base/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <optional>
#include <span>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"

namespace sandkeep {
namespace {

struct Unit {
  std::string_view symbol;
  double size;
};

// Both tables put the units that are printed first, largest first.
constexpr std::array<Unit, 5> time_units{
    {{"d", 86'400e3}, {"h", 3600e3}, {"m", 60e3}, {"s", 1e3}, {"ms", 1}}};
constexpr std::array<Unit, 9> size_units{{{"TiB", 1024.0 * gib},
                                          {"GiB", gib},
                                          {"MiB", mib},
                                          {"KiB", kib},
                                          {"B", 1},
                                          {"TB", 1e12},
                                          {"GB", 1e9},
                                          {"MB", 1e6},
                                          {"KB", 1e3}}};

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units,
                                     double largest) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string_view symbol = trim(text.substr(end - text.data()));
  for (const Unit& unit : units) {
    if (unit.symbol == symbol && number * unit.size <= largest) return number * unit.size;
  }
  return std::nullopt;
}

std::string format_quantity(double amount, std::span<const Unit> units, std::string_view gap) {
  const Unit* unit = units.data();
  while (unit->size > 1 && amount < unit->size) ++unit;
  return fmt::format("{:g}{}{}", std::round(amount / unit->size * 10) / 10, gap, unit->symbol);
}

}  // namespace

Timestamp timestamp_now() {
  return std::chrono::floor<Duration>(std::chrono::system_clock::now());
}

Deadline deadline_in(Duration wait) {
  return Deadline::clock::now() + wait;
}

Duration parse_duration(std::string_view text) {
  constexpr double century = 36'500 * 86'400e3;
  const auto milliseconds = parse_quantity(trim(text), time_units, century);
  if (!milliseconds) {
    fail(ErrorCode::invalid, R"("{}" is not a duration such as "45s" (ms, s, m, h or d))", text);
  }
  return Duration(std::llround(*milliseconds));
}

std::uint64_t parse_size(std::string_view text) {
  const auto bytes = parse_quantity(trim(text), size_units, 1e18);
  if (!bytes) fail(ErrorCode::invalid, R"("{}" is not a size such as "512MiB" or "2GB")", text);
  return static_cast<std::uint64_t>(*bytes);
}

std::string format_duration(Duration duration) {
  return format_quantity(static_cast<double>(duration.count()), time_units, "");
}

std::string format_size(std::uint64_t bytes) {
  return format_quantity(static_cast<double>(bytes), size_units, " ");
}

std::string format_timestamp(Timestamp time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts))};
}

}  // namespace sandkeep
