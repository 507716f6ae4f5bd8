#include "sandkeep/sandbox/manifests.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/container/images.hpp"
#include "sandkeep/guest/packages.hpp"
#include "sandkeep/sandbox/journal.hpp"
#include "sandkeep/sandbox/log.hpp"
#include "sandkeep/sandbox/output_writer.hpp"

namespace sandkeep::sandbox {
namespace {

/// A file's time can lag the clock by a tick.
constexpr std::int64_t file_time_lag_ms = 10;
/// A job may still be filling a package's folder this long after it made it.
constexpr std::int64_t install_settles_ms = 2000;

std::int64_t milliseconds_of(Timestamp time) {
  return time.time_since_epoch().count();
}

Packages read_image_packages(const container::Images& images, const std::string& build) {
  std::string search_path = "/usr/local/bin:/usr/bin";
  for (const std::string& entry : images.describe(build).environment) {
    if (entry.starts_with("PATH=")) search_path = entry.substr(entry.find('=') + 1);
  }
  const Fd root = open_path(images.root_of(build), O_PATH);
  return tidied(guest::read_packages(root, guest::find_package_places(root, search_path)));
}

void write_manifests(OutputWriter& writer, const Packages& image, const Packages& changes) {
  const Packages added = installs_among(changes);
  for (const auto& [manager, name] : manifest_files) {
    if (const std::string text = manifest_text(added, manager);
        !text.empty() || manager == guest::Manager::pip) {
      writer.publish(name, text);
    } else {
      writer.withdraw(name);
    }
  }
  writer.publish("pip-freeze-full.txt",
                 manifest_text(with_changes(image, changes), guest::Manager::pip));
}

Task<> log_manifest_failure(std::string id, Task<> work) {
  if (const std::optional<std::string> failure = co_await failure_of(std::move(work))) {
    log_warning(fmt::format("{}: its package manifests are out of date: {}", id, *failure));
  }
}

}  // namespace

Manifests::Manifests(Host& host, const SandboxRecord& record, const Folders& folders,
                     Machine& machine)
    : host_(host), record_(record), folders_(folders), machine_(machine) {}

Manifests::Reading& Manifests::reading() {
  if (reading_) return *reading_;
  const Json stored =
      Json::parse(try_read_file(folders_.history / "packages.json").value_or(""), nullptr, false);
  if (stored.is_object()) return reading_.emplace(stored.at("at_ms"), stored.at("changes"));
  return reading_.emplace(milliseconds_of(record_.created_at), record_.details.setup.packages);
}

const Packages& Manifests::changes() {
  // What a fork has is not known until it has been copied.
  static const Packages none;
  return record_.phase == Phase::forming ? none : reading().changes;
}

bool Manifests::due(std::int64_t changed_at_ms) {
  // Steps that end behind one that installed must be recorded behind it too.
  return turns_.occupied() || changed_at_ms + file_time_lag_ms > reading().at_ms;
}

Task<> Manifests::after_step(const StepRecord& step) {
  const std::int64_t changed_at_ms = step.result.packages_changed_at;
  return log_manifest_failure(record_.id,
                              refresh(changed_at_ms + file_time_lag_ms, step.number - 1,
                                      changed_at_ms >= milliseconds_of(step.started_at)));
}

Task<> Manifests::between_steps(std::int64_t changed_at_ms, StepNumber after_step) {
  if (record_.details.setup.pending() || changed_at_ms < milliseconds_of(record_.created_at) ||
      changed_at_ms + install_settles_ms <= reading().at_ms) {
    co_return;
  }
  co_await log_manifest_failure(record_.id,
                                refresh(changed_at_ms + install_settles_ms, after_step, false));
}

void Manifests::leave_out_own_files(StepRecord& step) {
  std::erase_if(written_at_, [&](const auto& file) { return file.second < step.started_at; });
  const std::size_t own = std::erase_if(
      step.result.files, [&](const std::string& path) { return written_at_.contains(path); });
  step.result.file_count -= std::min(own, step.result.file_count);
}

Task<> Manifests::refresh(std::int64_t settled_at_ms, StepNumber after_step, bool by_next_step) {
  const Turnstile::Turn turn = co_await turns_.enter();
  if (settled_at_ms <= reading().at_ms) co_return;
  Reading fresh{.at_ms = milliseconds_of(timestamp_now())};
  fresh.changes = co_await measure();
  if (changes_between(changes(), fresh.changes).empty()) {
    reading().at_ms = fresh.at_ms;
    co_return;
  }
  const Packages image = co_await image_packages();
  Event event{.kind = EventKind::packages,
              .after_step = after_step,
              .packages = installs_among(changes_between(with_changes(image, changes()),
                                                         with_changes(image, fresh.changes))),
              .by_next_step = by_next_step};
  co_await store(std::move(fresh));
  if (!event.packages.empty()) append_event(folders_, std::move(event));
}

Task<Packages> Manifests::measure() {
  const Frame reply = co_await machine_.ask("packages", {}, deadline_in(std::chrono::seconds(30)));
  const Packages image = co_await image_packages();
  co_return changes_between(image, tidied(reply.body.at("packages")));
}

Task<> Manifests::adopt_setup() {
  if (record_.details.setup.packages.empty()) co_return;
  const Turnstile::Turn turn = co_await turns_.enter();
  reading_ = {milliseconds_of(timestamp_now()), record_.details.setup.packages};
  co_await log_manifest_failure(record_.id, store(*reading_));
}

Task<> Manifests::store(Reading reading) {
  const Packages image = co_await image_packages();
  co_await write_outputs([&](OutputWriter& writer) {
    write_manifests(writer, image, reading.changes);
    replace_file(folders_.history / "packages.json",
                 dump_json({{"at_ms", reading.at_ms}, {"changes", reading.changes}}));
  });
  reading_ = std::move(reading);
}

Task<> Manifests::publish(std::function<void(OutputWriter&, const Packages&)> work) {
  const Turnstile::Turn turn = co_await turns_.enter();
  const Packages image = co_await image_packages();
  co_await write_outputs([&, changed = changes()](OutputWriter& writer) {
    write_manifests(writer, image, changed);
    work(writer, with_changes(image, changed));
  });
}

Task<> Manifests::write_outputs(std::function<void(OutputWriter&)> work) {
  const std::vector<std::string> touched = co_await off_loop([&] {
    OutputWriter writer(folders_);
    work(writer);
    return writer.touched();
  });
  for (const std::string& path : touched) written_at_[path] = host_.now();
}

Task<Packages> Manifests::image_packages() const {
  // A build never changes.
  static std::map<std::string, Packages> by_build;
  const std::string build = record_.details.image;
  if (!by_build.contains(build)) {
    const container::Images images(host_.config.current()->images_dir);
    Packages packages = co_await off_loop([&] { return read_image_packages(images, build); });
    by_build[build] = std::move(packages);
  }
  co_return by_build.at(build);
}

}  // namespace sandkeep::sandbox
