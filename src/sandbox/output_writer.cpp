#include "sandkeep/sandbox/output_writer.hpp"

#include <fcntl.h>

#include "sandkeep/base/crypto.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/container/identity.hpp"

namespace sandkeep::sandbox {
namespace {

constexpr int max_namesakes = 100;

std::string numbered_name(const fs::path& name, int number) {
  if (number == 1) return name;
  return fmt::format("{}-{}{}", name.stem().native(), number, name.extension().native());
}

/// Zero if there is nothing of that name.
mode_t type_of_entry(const Fd& folder, const std::string& name) {
  struct stat facts{};
  ::fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW);
  return facts.st_mode & S_IFMT;
}

/// With its size in front, which bounds the reading of whatever a step has put in its place.
std::string digest_of_output(std::string_view bytes) {
  return fmt::format("{} {}", bytes.size(), to_hex(sha256(bytes)));
}

}  // namespace

OutputWriter::OutputWriter(const Folders& folders) : ledger_(folders.history / "published.json") {
  folders.create();
  fs::create_directories(folders.history);
  outputs_ = open_path(folders.outputs, O_RDONLY | O_DIRECTORY);
  const Json ledger = Json::parse(try_read_file(ledger_).value_or(""), nullptr, false);
  if (ledger.is_object()) ledger.get_to(digests_);
}

bool OutputWriter::is_ours(const std::string& name) const {
  const auto digest = digests_.find(name);
  if (digest == digests_.end() || type_of_entry(outputs_, name) != S_IFREG) return false;
  const Fd file = open_beneath(outputs_, name, O_RDONLY | O_NONBLOCK);
  return digest->second ==
         digest_of_output(read_all(file.get(), leading_number(digest->second) + 1));
}

/// Whole or not at all. A rename never writes through a link, hard or soft.
void OutputWriter::put(const Fd& folder, const fs::path& path, std::string_view bytes) {
  const std::string name = path.filename();
  const std::string draft = ".sandkeep-" + random_token(12);
  touched_.insert(touched_.end(), {path, path.parent_path() / draft});
  const Fd file = open_beneath(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0644);
  try {
    container::give_to_sandbox(file);
    write_all(file.get(), bytes, name);
    check(::renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()), "write", name);
  } catch (const Error&) {
    ::unlinkat(folder.get(), draft.c_str(), 0);
    throw;
  }
}

std::string OutputWriter::publish(const std::string& name, std::string_view bytes) {
  for (int number = 1; number <= max_namesakes; ++number) {
    std::string candidate = numbered_name(name, number);
    const bool ours = is_ours(candidate);
    if (!ours && type_of_entry(outputs_, candidate) != 0) continue;
    const std::string digest = digest_of_output(bytes);
    if (ours && digests_.at(candidate) == digest) return candidate;
    put(outputs_, candidate, bytes);
    digests_[candidate] = digest;
    write_file(ledger_, dump_json(digests_));
    return candidate;
  }
  fail(ErrorCode::invalid, "/outputs has {} other files named like {}; move some", max_namesakes,
       name);
}

void OutputWriter::withdraw(const std::string& name) {
  for (int number = 1; number <= max_namesakes; ++number) {
    const std::string candidate = numbered_name(name, number);
    if (is_ours(candidate)) ::unlinkat(outputs_.get(), candidate.c_str(), 0);
  }
}

void OutputWriter::keep(const std::string& name, std::string_view bytes) {
  const int outputs = outputs_.get();
  if (const mode_t type = type_of_entry(outputs_, export_folder); type != 0 && type != S_IFDIR) {
    const std::string aside = fmt::format("{}-{}", export_folder, random_token(6));
    check(::renameat(outputs, export_folder, outputs, aside.c_str()), "move", export_folder);
  }
  ::mkdirat(outputs, export_folder, 0755);
  const Fd folder = open_beneath(outputs_, export_folder, O_RDONLY | O_DIRECTORY);
  container::give_to_sandbox(folder);
  put(folder, fs::path(export_folder) / name, bytes);
}

std::vector<std::string> OutputWriter::published() const {
  std::vector<std::string> names;
  for (const auto& [name, digest] : digests_) {
    if (is_ours(name)) names.push_back(name);
  }
  return names;
}

}  // namespace sandkeep::sandbox
