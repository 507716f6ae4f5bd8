#include "sandkeep/config/config_file.hpp"

#include <fcntl.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/config/places.hpp"

namespace sandkeep::config {
namespace {

constexpr std::size_t max_config_bytes = 4 * mib;

}  // namespace

ConfigFile::ConfigFile(const fs::path& named)
    : path_(named.empty() ? fs::path(environment_variable("SANDKEEP_CONFIG")) : named),
      named_(!path_.empty()) {
  path_ = named_ ? fs::absolute(path_) : default_config_path();
  text_ = read();
  config_ = std::make_shared<const Config>(parse_config(text_, path_));
}

std::string ConfigFile::read() const {
  if (!named_ && !fs::exists(path_)) return "";
  return read_bounded(open_path(path_, O_RDONLY), max_config_bytes, path_);
}

std::shared_ptr<const Config> ConfigFile::current() {
  try {
    std::string text = read();
    if (text != text_) {
      Config edited = parse_config(text, path_);
      edited.state_dir = config_->state_dir;
      // Which replica this is, and whether it is one, changes only with a restart.
      if (edited.cluster.enabled() != config_->cluster.enabled()) edited.cluster = config_->cluster;
      edited.cluster.replica = config_->cluster.replica;
      config_ = std::make_shared<const Config>(std::move(edited));
      text_ = std::move(text);
    }
    problem_.clear();
  } catch (const std::exception& error) {
    problem_ = error.what();
  }
  return config_;
}

std::shared_ptr<const Config> ConfigFile::checked() {
  current();
  if (!problem_.empty()) fail(ErrorCode::invalid, "the configuration is not valid: {}", problem_);
  return config_;
}

std::vector<std::string> ConfigFile::as_options() const {
  if (!named_ && !fs::exists(path_)) return {};
  return {"--config", path_};
}

void ConfigFile::add_run_folder(const fs::path& folder, const std::vector<std::string>& accounts) {
  // JSON's strings and lists are also TOML's.
  std::string text = read();
  append_line(text, fmt::format("\n[[runs]]\npath = {}\n", dump_json(folder.native())));
  if (!accounts.empty()) text += fmt::format("accounts = {}\n", dump_json(accounts));
  parse_config(text, path_);
  fs::create_directories(path_.parent_path());
  replace_file(path_, text);
}

}  // namespace sandkeep::config
