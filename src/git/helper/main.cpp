// git-helper: fetches one repository for the daemon. clone_request.hpp describes the exchange.

#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include <boost/algorithm/string/replace.hpp>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/json.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/git/helper/fetch.hpp"
#include "sandkeep/git/helper/libgit2.hpp"
#include "sandkeep/git/helper/privileges.hpp"
#include "sandkeep/git/helper/stream.hpp"

namespace sandkeep::git {
namespace {

constexpr std::size_t max_message_bytes = 1000;

CloneRequest read_request() {
  try {
    return Json::parse(std::cin).get<CloneRequest>();
  } catch (const Json::exception&) {
    // The parser's own message quotes its input, which may be a token.
    fail(ErrorCode::invalid, "The git helper's input is not a valid clone request.");
  }
}

/// The sandbox reads the result as another user.
void prepare_directory(const std::filesystem::path& directory) {
  if (!is_directory(directory) || !is_empty(directory)) {
    fail(ErrorCode::invalid, "The git helper needs an empty folder, and {} is not one.",
         directory.string());
  }
  ::umask(S_IWGRP | S_IWOTH);
  permissions(directory, std::filesystem::perms{0755});
}

CloneResult serve_request(const CloneRequest& request) {
  if (request.depth < 0) {
    fail(ErrorCode::invalid, "The depth must be a number of commits, or 0 for all of them.");
  }
  Network network{request};
  prepare_directory(request.directory);
  drop_privileges(request);
  start_libgit2();
  route_libgit2_through(network);
  return fetch(request, network);
}

/// A message may quote the server, which can say anything, even the token that it was sent.
std::string fit_to_show(std::string message, const std::vector<Credential>& credentials) {
  for (const Credential& credential : credentials) {
    boost::replace_all(message, credential.token, "***");
  }
  std::ranges::replace_if(message, [](unsigned char c) { return c < ' '; }, ' ');
  return abbreviate(message, max_message_bytes);
}

int run_helper() {
  CloneRequest request;
  try {
    request = read_request();
    std::cout << dump_json(serve_request(request)) << '\n';
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::cerr << fit_to_show(error.what(), request.credentials) << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace
}  // namespace sandkeep::git

int main() {
  // A server that hangs up must cause an error message, not a silent death.
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  return sandkeep::git::run_helper();
}
