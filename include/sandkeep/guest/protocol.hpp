#pragma once

// What the daemon and an agent say to each other. An agent outlives daemon upgrades, and several
// of these are also stored in the records: add members with defaults, and rename nothing.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "sandkeep/base/json.hpp"
#include "sandkeep/base/units.hpp"

namespace sandkeep::guest {

inline constexpr int protocol_version = 1;
inline constexpr const char* agent_address = "@sandkeep-agent";

inline constexpr std::size_t max_inline_characters = 10'000;
inline constexpr std::size_t max_inline_lines = 200;
inline constexpr std::uint64_t max_stored_output = 256 * mib;
inline constexpr std::size_t transfer_chunk = 4 * mib;
inline constexpr std::size_t max_files_recorded = 200;

using StepNumber = std::int64_t;
/// The environment's setup script runs as this step, before the user's first.
inline constexpr StepNumber setup_step = 0;

using NamedValues = std::map<std::string, std::string>;

enum class Language : std::uint8_t { python, bash };
NLOHMANN_JSON_SERIALIZE_ENUM(Language, {{Language::python, "python"}, {Language::bash, "bash"}})

enum class Status : std::uint8_t {
  ok,
  error,
  running,
  interrupted,
  timeout,
  out_of_memory,
  crashed,
};
NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::crashed, "crashed"},
                                      {Status::ok, "ok"},
                                      {Status::error, "error"},
                                      {Status::running, "running"},
                                      {Status::interrupted, "interrupted"},
                                      {Status::timeout, "timeout"},
                                      {Status::out_of_memory, "out_of_memory"}})

struct Limits {
  std::uint64_t memory = 0;
  std::uint64_t processes = 0;
  /// Processors to run on where no cgroup limits CPU time; 0 for all.
  unsigned processors = 0;
  /// Without a cgroup the agent holds the limits itself.
  bool in_cgroup = false;
};
SANDKEEP_JSON(Limits, memory, processes, processors, in_cgroup)

/// Saved variables, and the step that they date from.
struct SnapshotPlace {
  std::string path;
  StepNumber step = 0;
};
SANDKEEP_JSON(SnapshotPlace, path, step)

/// The first message of every connection. An agent acts only on the first that it ever gets.
struct Greeting {
  Limits limits;
  std::uint32_t hash_seed = 0;
  SnapshotPlace snapshot;
  std::vector<std::string> names;
  NamedValues secrets;
  /// Encrypts any secret that a variable holds, in snapshots.
  std::string seal_key;
};
SANDKEEP_JSON(Greeting, limits, hash_seed, snapshot, names, secrets, seal_key)

/// How much is shown of each end of an output that is cut.
struct OutputEnds {
  std::size_t bytes = 3500;
  std::size_t lines = 60;
};
SANDKEEP_JSON(OutputEnds, bytes, lines)

/// The code is the payload.
struct StepRequest {
  StepNumber number = 0;
  Language language = Language::python;
  std::int64_t timeout_ms = 0;
  /// The daemon has stored every result up to this one, so the agent may forget them.
  StepNumber recorded = 0;
  /// For the setup script alone.
  NamedValues variables;
  OutputEnds output_ends;
};
SANDKEEP_JSON(StepRequest, number, language, timeout_ms, recorded, variables, output_ends)

struct LostVariable {
  std::string name;
  std::string reason;
};
SANDKEEP_JSON(LostVariable, name, reason)

/// The `expected` names that are not `present`, each with its reason if one is `known`.
std::vector<LostVariable> missing_from(const std::vector<std::string>& present,
                                       const std::vector<std::string>& expected,
                                       const std::vector<LostVariable>& known);

/// What the model must be told besides what it asked for.
struct Notices {
  std::vector<std::string> notes;
  std::vector<LostVariable> lost;

  [[nodiscard]] bool empty() const { return notes.empty() && lost.empty(); }
  /// Leaves out what is already said.
  void add(const Notices& more);
};
SANDKEEP_JSON(Notices, notes, lost)

enum class Manager : std::uint8_t { pip, apt, conda };
NLOHMANN_JSON_SERIALIZE_ENUM(Manager, {{Manager::pip, "pip"},
                                       {Manager::apt, "apt"},
                                       {Manager::conda, "conda"}})

struct Package {
  Manager manager = Manager::pip;
  std::string name;
  /// With conda, `version=build`.
  std::string version;
  /// The wheel, folder or repository that pip was given, if it used no index.
  std::string source;
  /// A Python package that came in one of apt's or conda's.
  bool bundled = false;
};
SANDKEEP_JSON(Package, manager, name, version, source, bundled)

struct Figure {
  std::string path;
  /// The size of its PNG or JPEG preview in the payload; 0 if it has none.
  std::size_t preview_bytes = 0;
};
SANDKEEP_JSON(Figure, path, preview_bytes)

/// The payload is the figures' previews, one after another.
struct StepResult {
  Status status = Status::running;
  /// Of a bash step that exited; otherwise -1.
  int exit_code = -1;
  bool started = false;
  std::string output;
  /// Set when `output` is only a part.
  std::string output_path;
  /// Even that file has only a part.
  bool output_cut = false;
  /// The size of the whole output.
  std::uint64_t output_bytes = 0;
  /// Not counting its wait in the queue.
  std::uint64_t run_ms = 0;
  std::vector<Figure> figures;
  Notices notices;
  /// After a Python step, the last step whose effects the variables hold; otherwise -1.
  StepNumber variables_step = -1;
  /// The kernel died, and the variables came back from an earlier state.
  bool rolled_back = false;
  /// `names` is sent only when it has changed.
  bool names_changed = false;
  std::vector<std::string> names;
  /// The first of those that it wrote in /outputs, besides its figures, and how many there were.
  std::vector<std::string> files;
  std::size_t file_count = 0;
  /// There were too many to count.
  bool more_files = false;
  /// In milliseconds since 1970.
  std::int64_t packages_changed_at = 0;
};
SANDKEEP_JSON(StepResult, status, exit_code, started, output, output_path, output_cut, figures,
              notices, variables_step, rolled_back, names_changed, names, files, file_count,
              more_files, packages_changed_at, output_bytes, run_ms)

struct Variable {
  std::string name;
  std::string type;
  std::string shape;
  std::uint64_t bytes = 0;
};
SANDKEEP_JSON(Variable, name, type, shape, bytes)

/// The largest variables first, and how many there are in all.
struct Inventory {
  std::vector<Variable> variables;
  std::size_t count = 0;
};
SANDKEEP_JSON(Inventory, variables, count)

struct SnapshotReport {
  StepNumber step = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> names;
  std::vector<LostVariable> unsaved;
  /// What a fresh interpreter would lack, such as threads and open files.
  std::vector<std::string> holds;
  Inventory inventory;
};
SANDKEEP_JSON(SnapshotReport, step, bytes, names, unsaved, holds, inventory)

struct Vitals {
  std::uint64_t memory = 0;
  std::uint64_t processes = 0;
  /// Two running totals over the user's processes, which tell a working job from a sleeping one.
  std::uint64_t cpu_ms = 0;
  std::uint64_t io_bytes = 0;
  std::size_t terminals = 0;
  /// The command lines of background jobs.
  std::vector<std::string> jobs;
  /// /dev/shm has files, which only a checkpoint can keep.
  bool files_in_memory = false;
  std::int64_t packages_changed_at = 0;
};
SANDKEEP_JSON(Vitals, memory, processes, cpu_ms, io_bytes, terminals, jobs, files_in_memory,
              packages_changed_at)

enum class FileKind : std::uint8_t { text, folder, image, binary };
NLOHMANN_JSON_SERIALIZE_ENUM(FileKind, {{FileKind::binary, "binary"},
                                        {FileKind::text, "text"},
                                        {FileKind::folder, "folder"},
                                        {FileKind::image, "image"}})

/// The payload is the page's lines or entries, an image's preview, or a binary file's description.
struct FilePage {
  FileKind kind = FileKind::text;
  std::string path;
  std::uint64_t bytes = 0;
  std::uint64_t lines = 0;
  bool more = false;
  bool line_cut = false;
  bool crlf = false;
};
SANDKEEP_JSON(FilePage, kind, path, bytes, lines, more, line_cut, crlf)

/// The payload is the piece. The file changes only when the last piece has arrived.
struct FilePiece {
  std::string path;
  /// Ties together the pieces of a file that needs several.
  std::string upload;
  std::uint64_t offset = 0;
  bool last = true;
  bool append = false;
  bool executable = false;
  /// In place of a further piece: drops those that have come.
  bool abandon = false;
};
SANDKEEP_JSON(FilePiece, path, upload, offset, last, append, executable, abandon)

/// Tells whether the pieces that were read come from one and the same file.
struct FileStamp {
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::uint64_t modified_ns = 0;
};
SANDKEEP_JSON(FileStamp, inode, size, modified_ns)

}  // namespace sandkeep::guest
