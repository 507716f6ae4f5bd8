#include "sandkeep/git/helper/remote.hpp"

#include <span>
#include <string_view>
#include <utility>

#include "sandkeep/base/error.hpp"

namespace sandkeep::git {
namespace {

/// The forges take the user from the token, but want some name with it.
constexpr const char* placeholder_username = "x-access-token";

/// libgit2 passes the first URL even after a redirect, so only the network knows who is asking.
int supply_credential(git_credential** out, const char* /*url*/, const char* /*username*/,
                      unsigned int /*types*/, void* payload) {
  auto& network = *static_cast<Network*>(payload);
  return network.as_callback([&] {
    const Credential& credential = network.answer_challenge();
    const char* username =
        credential.username.empty() ? placeholder_username : credential.username.c_str();
    return git_credential_userpass_plaintext_new(out, username, credential.token.c_str());
  });
}

Advertisement read_advertisement(git_remote* remote) {
  Advertisement advertisement;
  const git_remote_head** heads = nullptr;
  std::size_t count = 0;
  check_git(git_remote_ls(&heads, &count, remote));
  for (const git_remote_head* head : std::span{heads, count}) {
    int valid = 0;  // Leaves out the `^{}` entries of annotated tags too.
    check_git(git_reference_name_is_valid(&valid, head->name));
    if (valid != 0) advertisement.refs.emplace(head->name, head->oid);
  }

  git_buf name{};
  const Handle<git_buf, git_buf_dispose> name_owner{&name};
  if (git_remote_default_branch(&name, remote) == 0) advertisement.default_ref = name.ptr;
  return advertisement;
}

std::string_view advice_for(std::string_view reason) {
  if (reason.ends_with("status code: 404")) return " There is no repository at that URL.";
  if (reason.contains("EOF") || reason.contains("stream ended")) {
    return " The server closed the connection early; try again.";
  }
  return "";
}

}  // namespace

Remote::Remote(git_repository* repository, std::string url, Network& network)
    : url_(std::move(url)),
      network_(&network),
      remote_(acquire<RemoteHandle>(git_remote_create_anonymous, repository, url_.c_str())) {
  check_git(git_fetch_options_init(&options_, GIT_FETCH_OPTIONS_VERSION));
  options_.callbacks.credentials = supply_credential;
  options_.callbacks.payload = network_;
  check_transfer(git_remote_connect(remote_.get(), GIT_DIRECTION_FETCH, &options_.callbacks,
                                    nullptr, nullptr));
  advertisement_ = read_advertisement(remote_.get());
}

void Remote::download(std::vector<std::string> refspecs, int depth) {
  check_transfer(request_pack(std::move(refspecs), depth));
}

bool Remote::try_download_commit(const std::string& hash, int depth) {
  if (request_pack({hash}, depth) >= 0) return true;
  network_->rethrow_failure();
  // libgit2 has no public way to ask for a server's capabilities, nor a code for this refusal.
  const std::string reason = libgit2_reason();
  if (reason.starts_with("cannot fetch a specific object")) return false;
  // It also drops the server's explanation, and reports only an unexpected packet.
  fail(ErrorCode::not_found, "Cannot fetch commit {}, which {} may not have: {}.", hash, url_,
       reason);
}

int Remote::request_pack(std::vector<std::string> refspecs, int depth) {
  std::vector<char*> pointers;
  pointers.reserve(refspecs.size());
  for (std::string& refspec : refspecs) {
    pointers.push_back(refspec.data());
  }
  const git_strarray array{.strings = pointers.data(), .count = pointers.size()};
  options_.depth = depth;
  return git_remote_download(remote_.get(), &array, &options_);
}

void Remote::check_transfer(int status) {
  if (status >= 0) return;
  network_->rethrow_failure();
  const std::string reason = libgit2_reason();
  fail(ErrorCode::failed, "Cannot fetch {}: {}.{}", url_, reason, advice_for(reason));
}

}  // namespace sandkeep::git
