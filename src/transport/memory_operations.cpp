#include "sandkeep/transport/operations.hpp"

namespace sandkeep::transport {
namespace {

Task<Frame> memory_ls(Request& request) {
  co_return Frame{co_await request.directory.memories().list(request.account, request["scope"],
                                                             request["query"], request["limit"])};
}

Task<Frame> memory_rm(Request& request) {
  co_await request.directory.memories().remove(request.account, request["subject"]);
  co_return Frame{};
}

}  // namespace

const Operation* find_memory_operation(const std::string& name) {
  static const Operation list{memory_ls, "recall"};
  static const Operation remove{memory_rm, "remember"};
  if (name == "memory ls") return &list;
  return name == "memory rm" ? &remove : nullptr;
}

}  // namespace sandkeep::transport
