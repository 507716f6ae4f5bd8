// Usage: fuzz --target=NAME [LIBFUZZER_ARGUMENT...]
//        fuzz --seed=FOLDER    writes each target's seeds to FOLDER/NAME, and prints the names

#include "sandkeep/base/files.hpp"
#include "target.hpp"

namespace sandkeep::fuzz {
namespace {

bool (*chosen)(std::string_view) = nullptr;

void write_seeds(const fs::path& folder) {
  for (const Target& target : all_targets()) {
    fs::create_directories(folder / target.name);
    for (int number = 0; const std::string& seed : target.seeds) {
      write_file(folder / target.name / fmt::format("seed-{}", ++number), seed);
    }
    fmt::print("{}\n", target.name);
  }
}

void choose(std::string_view argument) {
  if (argument.starts_with("--seed=")) {
    write_seeds(argument.substr(argument.find('=') + 1));
    std::exit(0);
  }
  for (const Target& target : all_targets()) {
    if (argument == "--target=" + target.name) chosen = target.run;
  }
  if (chosen != nullptr) return;
  fmt::print(stderr, "fuzz: the first argument must be --target=NAME or --seed=FOLDER\n");
  std::exit(2);
}

}  // namespace
}  // namespace sandkeep::fuzz

extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  sandkeep::fuzz::choose(*count > 1 ? (*arguments)[1] : "");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sandkeep::fuzz::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
