#include "sandkeep/git/helper/fetch.hpp"

#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "sandkeep/base/error.hpp"
#include "sandkeep/base/text.hpp"
#include "sandkeep/git/helper/history.hpp"
#include "sandkeep/git/helper/remote.hpp"
#include "sandkeep/git/remote_url.hpp"

namespace sandkeep::git {
namespace {

constexpr std::string_view branch_prefix = "refs/heads/";
constexpr std::size_t full_hash_length = 40;
constexpr std::size_t max_branches_named = 10;

std::string branch_of(std::string_view ref) {
  return ref.starts_with(branch_prefix) ? std::string{ref.substr(branch_prefix.size())} : "";
}

bool could_be_hash(std::string_view text) {
  return text.size() >= GIT_OID_MINPREFIXLEN && text.size() <= full_hash_length &&
         text.find_first_not_of("0123456789abcdefABCDEF") == std::string::npos;
}

/// The full name of the ref that `name` means. As in `git clone`, a branch comes before a tag.
std::optional<std::string> find_ref(const Advertisement& offer, const std::string& name) {
  if (name.empty() || name == "HEAD") {
    if (offer.refs.contains(offer.default_ref)) return offer.default_ref;
    return offer.refs.contains("HEAD") ? std::optional<std::string>{"HEAD"} : std::nullopt;
  }
  for (const char* prefix : {"refs/heads/", "refs/tags/", "refs/", ""}) {
    if (offer.refs.contains(prefix + name)) return prefix + name;
  }
  return std::nullopt;
}

[[noreturn]] void throw_unknown_ref(const Advertisement& offer, const std::string& name) {
  std::vector<std::string> branches;
  for (const auto& [ref, id] : offer.refs) {
    if (ref.starts_with(branch_prefix)) branches.push_back(branch_of(ref));
  }
  if (branches.size() > max_branches_named) {
    const std::size_t unnamed = branches.size() - max_branches_named;
    branches.resize(max_branches_named);
    branches.push_back(fmt::format("and {} more", unnamed));
  }
  const std::string missing =
      name.empty() ? "default branch" : fmt::format("branch, tag or commit '{}'", name);
  fail(ErrorCode::not_found, "The repository has no {}. Its branches: {}.", missing,
       join(branches, ", "));
}

/// Asks for the one commit if the server allows that, and otherwise for everything.
void download_hash(Remote& remote, const std::string& hash, int depth) {
  if (hash.size() == full_hash_length && remote.try_download_commit(hash, depth)) return;
  remote.download({"refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"}, 0);
}

std::optional<git_oid> find_commit(git_repository* repository, const std::string& hash) {
  git_object* found = nullptr;
  const int status = git_revparse_single(&found, repository, (hash + "^{commit}").c_str());
  const ObjectHandle commit{found};
  if (status == GIT_ENOTFOUND) return std::nullopt;
  check_git(status);
  return *git_object_id(commit.get());
}

/// Version tools such as `git describe` need the tags.
void keep_fetched_tags(git_repository* repository, const Advertisement& offer) {
  const auto objects = acquire<OdbHandle>(git_repository_odb, repository);
  for (const auto& [ref, id] : offer.refs) {
    if (ref.starts_with("refs/tags/") &&
        git_odb_exists_ext(objects.get(), &id, GIT_ODB_LOOKUP_NO_REFRESH) == 1) {
      acquire<ReferenceHandle>(git_reference_create, repository, ref.c_str(), &id, 0, nullptr);
    }
  }
}

}  // namespace

CloneResult fetch(const CloneRequest& request, Network& network) {
  const RemoteUrl url = parse_remote_url(request.url);
  const auto repository =
      acquire<RepositoryHandle>(git_repository_init, request.directory.c_str(), /*is_bare=*/1U);
  Remote remote{repository.get(), url.text, network};
  const Advertisement& offer = remote.advertisement();
  if (offer.refs.empty()) {
    fail(ErrorCode::not_found, "{} is empty: it has no commits to clone.", url.text);
  }

  const auto ref = find_ref(offer, request.ref);
  std::optional<git_oid> commit;
  if (ref) {
    remote.download({*ref}, request.depth);
    commit = find_commit(repository.get(), git_oid_tostr_s(&offer.refs.at(*ref)));
  } else if (could_be_hash(request.ref)) {
    download_hash(remote, request.ref, request.depth);
    commit = find_commit(repository.get(), request.ref);
  }
  if (!commit) throw_unknown_ref(offer, request.ref);

  check_git(git_repository_set_head_detached(repository.get(), &*commit));
  keep_fetched_tags(repository.get(), offer);
  CloneResult result = describe_history(repository.get(), *commit);
  result.branch = branch_of(ref.value_or(""));
  return result;
}

}  // namespace sandkeep::git
