#pragma once

#include <string>

#include <git2.h>

#include "sandkeep/git/helper/handle.hpp"

namespace sandkeep::git {

using CommitHandle = Handle<git_commit, git_commit_free>;
using ObjectHandle = Handle<git_object, git_object_free>;
using OdbHandle = Handle<git_odb, git_odb_free>;
using ReferenceHandle = Handle<git_reference, git_reference_free>;
using RemoteHandle = Handle<git_remote, git_remote_free>;
using RepositoryHandle = Handle<git_repository, git_repository_free>;
using RevwalkHandle = Handle<git_revwalk, git_revwalk_free>;

/// Starts libgit2 for the rest of the process, blind to the host's git configuration.
void start_libgit2();

/// libgit2's reason for its latest failure.
std::string libgit2_reason();

/// Throws Error with libgit2's reason if `status` is a failure.
void check_git(int status);

/// Calls a libgit2 function that returns a new object through its first parameter.
template <typename Owner>
Owner acquire(auto function, auto... arguments) {
  typename Owner::pointer object = nullptr;
  check_git(function(&object, arguments...));
  return Owner{object};
}

}  // namespace sandkeep::git
