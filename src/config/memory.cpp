#include "sandkeep/config/memory.hpp"

#include "sandkeep/config/table_reader.hpp"

namespace sandkeep::config {
namespace {

void read_memory_scope(TableReader& memory, const std::string& key, MemoryScope& scope) {
  memory.read_table(key, [&](TableReader& table) {
    table.read("enabled", scope.enabled);
    table.read("retention", scope.retention);
    table.read_count("limit", scope.limit);
    if (scope.retention == Duration::zero()) {
      table.refuse("retention", "must be above zero; `enabled = false` turns the scope off");
    }
  });
}

}  // namespace

Memory read_memory(TableReader& top) {
  Memory memory;
  top.read_table("memory", [&](TableReader& table) {
    read_memory_scope(table, "personal", memory.personal);
    read_memory_scope(table, "organization", memory.organization);
  });
  return memory;
}

}  // namespace sandkeep::config
