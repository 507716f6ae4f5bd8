#include "sandkeep/git/helper/history.hpp"

#include <string_view>

#include "sandkeep/base/text.hpp"

namespace sandkeep::git {
namespace {

constexpr std::size_t max_subject_bytes = 200;

/// A server also marks a true root as shallow when the depth ends on it, so the mark is not enough.
bool has_hidden_parents(git_repository* repository, const git_oid& id) {
  const auto commit = acquire<CommitHandle>(git_commit_lookup, repository, &id);
  return git_commit_parentcount(commit.get()) == 0 &&
         std::string_view{git_commit_raw_header(commit.get())}.contains("\nparent ");
}

std::string subject_of(git_repository* repository, const git_oid& id) {
  const auto commit = acquire<CommitHandle>(git_commit_lookup, repository, &id);
  const char* summary = git_commit_summary(commit.get());
  return abbreviate(summary != nullptr ? summary : "", max_subject_bytes);
}

}  // namespace

CloneResult describe_history(git_repository* repository, const git_oid& tip) {
  CloneResult result;
  result.commit = git_oid_tostr_s(&tip);
  result.subject = subject_of(repository, tip);

  const bool marked_shallow = git_repository_is_shallow(repository) == 1;
  const auto walk = acquire<RevwalkHandle>(git_revwalk_new, repository);
  check_git(git_revwalk_push(walk.get(), &tip));
  git_oid id{};
  for (int status = git_revwalk_next(&id, walk.get()); status != GIT_ITEROVER;
       status = git_revwalk_next(&id, walk.get())) {
    check_git(status);
    ++result.commits;
    result.shallow = result.shallow || (marked_shallow && has_hidden_parents(repository, id));
  }
  return result;
}

}  // namespace sandkeep::git
