#pragma once

#include <memory>
#include <string>

#include "sandkeep/config/config.hpp"

namespace sandkeep::config {

/// The configuration file, followed as it is edited.
class ConfigFile {
 public:
  /// The file at `named`, else at $SANDKEEP_CONFIG, else at the usual place. Only there may it be
  /// absent. Throws if it is not valid.
  explicit ConfigFile(const fs::path& named);

  /// The last version that was valid. `state_dir` stays as it first was.
  std::shared_ptr<const Config> current();
  /// The same, but throws if the file as it is now is not valid.
  std::shared_ptr<const Config> checked();

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// The options that lead another sandkeep process to this file.
  [[nodiscard]] std::vector<std::string> as_options() const;

  /// Appends a `[[runs]]` entry.
  void add_run_folder(const fs::path& folder, const std::vector<std::string>& accounts);

 private:
  [[nodiscard]] std::string read() const;

  fs::path path_;
  bool named_;
  std::string text_;
  std::shared_ptr<const Config> config_;
  std::string problem_;
};

}  // namespace sandkeep::config
