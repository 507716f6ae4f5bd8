#include "sandkeep/tools/pinned_packages.hpp"

#include "sandkeep/base/text.hpp"
#include "sandkeep/guest/layout.hpp"
#include "sandkeep/sandbox/output_writer.hpp"
#include "sandkeep/tools/analysis.hpp"
#include "sandkeep/tools/output_files.hpp"
#include "sandkeep/tools/toolbox.hpp"

namespace sandkeep::tools {
namespace {

constexpr std::uint64_t max_wheel_bytes = 32 * mib;

PinSource pins_in_text(std::string text) {
  if (text.size() > mib) fail(ErrorCode::invalid, "a requirements file has at most 1 MiB");
  const fs::path path = fs::path(guest::layout::pins) / "requirements.txt";
  return {.path = path, .files = {{path, std::move(text)}}};
}

/// An export's manifests and wheels. Blocks.
PinSource pins_in_export(const fs::path& outputs) {
  PinSource source{.path = guest::layout::pins};
  std::uint64_t left = 4 * max_wheel_bytes;
  for (const OutputFile& file : find_output_files(outputs)) {
    const fs::path path = file.path;
    if (path.parent_path() != sandbox::export_folder ||
        file.size > std::min(left, max_wheel_bytes) ||
        (path.extension() != ".whl" && path.extension() != ".txt")) {
      continue;
    }
    left -= file.size;
    source.files[source.path / path.filename()] = read_output_file(outputs, file.path, file.size);
  }
  return source;
}

Task<PinSource> pins_in_sandbox(std::shared_ptr<sandbox::Sandbox> holder, std::string path) {
  const fs::path outputs = holder->folders().outputs;
  const fs::path inside =
      guest::layout::resolve(path).lexically_normal().lexically_relative(guest::layout::outputs);
  const bool whole = path.empty() || inside == "." || inside == "./";
  if (whole) {
    // What it has now, or what it had when it closed.
    if (holder->record().phase == sandbox::Phase::live)
      co_await holder->host().write_export(holder);
    PinSource source = co_await off_loop([&] { return pins_in_export(outputs); });
    if (source.files.empty()) fail(ErrorCode::not_found, "{} left no export", holder->id());
    co_return source;
  }
  holder->require_tool("read_file");
  if (*inside.begin() != "..") {
    co_return pins_in_text(
        co_await off_loop([&] { return read_output_file(outputs, inside, mib); }));
  }
  holder->require_live();
  Frame file = co_await holder->ask("fetch", {{{"path", path}, {"offset", 0}}});
  if (file.body.at("folder")) fail(ErrorCode::invalid, "it is a folder outside /outputs");
  co_return pins_in_text(std::move(file.payload));
}

}  // namespace

Task<PinSource> find_pins(Call& call, std::string given) {
  const std::string word(trim(given));
  if (word.contains('\n') || word.contains("==")) co_return pins_in_text(std::move(given));
  if (const fs::path path = fs::path(word).lexically_normal();
      path.native().starts_with("/runs/")) {
    co_return PinSource{.path = path, .run = *std::next(path.begin(), 2)};
  }
  if (!word.starts_with("sb-")) {
    fail(ErrorCode::invalid,
         "`rebuild_from` is a sandbox's ID; ID:PATH for a requirements file in a sandbox; "
         "/runs/NAME/PATH for an export or such a file in a run; or lines of name==version. `{}` "
         "is none of these. For a file on the server, the user runs `sandkeep rebuild PATH`.",
         abbreviate(word));
  }
  const std::size_t colon = std::min(word.find(':'), word.size() - 1);
  const auto holder = call.registry.find(call.account, word.substr(0, word.find(':')));
  try {
    co_return co_await pins_in_sandbox(holder, word.substr(colon + 1));
  } catch (const Error& error) {
    fail(error.code(), "No sandbox was made: cannot rebuild from {}: {}", abbreviate(word, 200),
         error.what());
  }
}

Task<Reply> install_pins(Call& call, PinSource source) {
  call.sandbox->require_tool("bash");
  co_await call.sandbox->wake();
  if (!source.run.empty()) {
    call.sandbox->require_tool("mount_run");
    call.arguments["run"] = source.run;
    co_await mount_run_tool().run(call);
  }
  for (auto& [path, bytes] : source.files) {
    co_await call.ask("write", {guest::FilePiece{.path = path}, std::move(bytes)});
  }
  co_return co_await run_step(call, guest::Language::bash,
                              fmt::format("{} install {}", guest::layout::rebuild_helper,
                                          shell_quote(source.path.native())));
}

}  // namespace sandkeep::tools
