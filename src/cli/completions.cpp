#include "sandkeep/base/process.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/cli/command_set.hpp"

namespace sandkeep::cli {
namespace {

/// The words before the cursor, read as the parser would read them.
class TypedLine {
 public:
  void take(const std::string& word) {
    if (awaited_) {
      if (awaited_->name == config_argument().name) config_path_ = word;
      awaited_.reset();
    } else if (word.starts_with('-') && word != "-") {
      take_option(word);
    } else if (command_.run != nullptr) {
      ++positionals_given_;
    } else {
      const std::string name = group_prefix() + word;
      const auto found = std::ranges::find(commands_, name, &Subcommand::name);
      command_ = found != commands_.end() ? *found : Subcommand{.name = name};
    }
  }

  /// Returns the part of the last word that is to be completed: in --name=value, the value.
  std::string take_last(const std::string& word) {
    const std::size_t equals = word.find('=');
    if (awaited_ || !word.starts_with("--") || equals == std::string::npos) return word;
    take_option(word.substr(0, equals));
    return awaited_ ? word.substr(equals + 1) : word;
  }

  /// Those of the group that has been typed, by their last word.
  [[nodiscard]] Subcommands next_commands() const {
    Subcommands next;
    for (Subcommand command : commands_) {
      if (!command.name.starts_with(group_prefix())) continue;
      command.name.erase(0, group_prefix().size());
      if (!command.name.contains(' ')) next.push_back(std::move(command));
    }
    return next;
  }

  [[nodiscard]] std::vector<Argument> options() const {
    std::vector<Argument> all{config_argument(), flag("--help", "Print help")};
    if (command_.name.empty()) all.push_back(flag("--version", "Print the version"));
    std::ranges::copy_if(command_.arguments, std::back_inserter(all), is_option);
    return all;
  }

  [[nodiscard]] std::optional<Argument> next_positional() const {
    std::size_t place = 0;
    for (const Argument& argument : command_.arguments) {
      if (is_option(argument)) continue;
      if (place++ == positionals_given_ || argument.takes == Takes::list) return argument;
    }
    return std::nullopt;
  }

  /// The option whose value comes next.
  [[nodiscard]] const std::optional<Argument>& awaited() const { return awaited_; }
  [[nodiscard]] const std::string& command_name() const { return command_.name; }
  [[nodiscard]] std::string config_path() const {
    // Shells hand words over unexpanded.
    return config_path_.starts_with("~/") ? environment_variable("HOME") + config_path_.substr(1)
                                          : config_path_;
  }

 private:
  void take_option(const std::string& word) {
    const std::size_t equals = word.find('=');
    for (const Argument& option : options()) {
      if (option.takes != Takes::nothing &&
          std::ranges::count(spellings_of(option), word.substr(0, equals)) > 0)
        awaited_ = option;
    }
    if (awaited_ && equals != std::string::npos) take(word.substr(equals + 1));
  }

  [[nodiscard]] std::string group_prefix() const {
    return command_.name.empty() ? "" : command_.name + " ";
  }

  Subcommands commands_ = all_commands();
  Subcommand command_;
  std::optional<Argument> awaited_;
  std::size_t positionals_given_ = 0;
  std::string config_path_;
};

struct Offers {
  std::string_view paths = "none";
  /// Each with its description.
  std::map<std::string, std::string> words;
};

/// Empty if the daemon cannot say, since an error would garble the line being typed.
Json sandboxes_to_offer(const TypedLine& line, bool with_ended) try {
  Context context(line.config_path(), {});
  if (!fs::exists(context.config.current()->state_dir)) return Json::array();
  return context.ask("list", {{"all", with_ended}}).body;
} catch (const std::exception&) {
  return Json::array();
}

void offer_sandboxes(const TypedLine& line, std::string_view suffix, Offers& offers) {
  const bool wants_ended = line.command_name() == "restore";
  for (const Json& summary : sandboxes_to_offer(line, wants_ended)) {
    const std::string state = summary.at("state");
    if (wants_ended && state != "ended" && state != "expired") continue;
    // As JSON, so that a name cannot hold a line break or drive the terminal.
    const Json& name = summary.at("name");
    offers.words[summary.at("sandbox_id").get<std::string>().append(suffix)] =
        name.get_ref<const std::string&>().empty() ? state : state + " " + name.dump(-1, ' ', true);
  }
}

void offer_values(const TypedLine& line, const Argument& argument, Offers& offers) {
  const std::string kind = value_name(argument);
  for (const std::string& choice : argument.choices) offers.words[choice];
  if (kind == "DIR" || kind == "FOLDER") offers.paths = "folders";
  if (kind == "FILE" || kind == "RECIPE" || kind == "SOURCE" || kind == "DESTINATION")
    offers.paths = "files";
  if (kind == "ID") offer_sandboxes(line, "", offers);
  if (kind == "ID" && line.command_name() == "run") offers.words["new"] = "A new sandbox";
  if (line.command_name() == "cp" && !is_option(argument)) offer_sandboxes(line, ":", offers);
}

Offers offers_for(const TypedLine& line, std::string_view partial) {
  Offers offers;
  if (const std::optional<Argument>& option = line.awaited()) {
    offer_values(line, *option, offers);
  } else if (partial.starts_with('-')) {
    for (const Argument& each : line.options()) offers.words[spellings_of(each).back()] = each.help;
  } else if (const std::optional<Argument> positional = line.next_positional()) {
    offer_values(line, *positional, offers);
  } else {
    for (const Subcommand& next : line.next_commands()) offers.words[next.name] = next.summary;
  }
  return offers;
}

}  // namespace

std::string completions(std::span<const std::string> words) {
  if (words.empty()) return "none\n";
  TypedLine line;
  for (const std::string& word : words.first(words.size() - 1)) line.take(word);
  const std::string partial = line.take_last(words.back());
  const Offers offers = offers_for(line, partial);
  std::string text = fmt::format("{}\n", offers.paths);
  for (const auto& [word, description] : offers.words) {
    if (word.starts_with(partial)) text += fmt::format("{}\t{}\n", word, description);
  }
  return text;
}

}  // namespace sandkeep::cli
