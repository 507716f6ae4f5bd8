#include <catch2/catch_test_macros.hpp>

#include "sandkeep/base/units.hpp"
#include "sandkeep/container/trees.hpp"
#include "scratch_folder.hpp"

namespace sandkeep::container {

TEST_CASE("a copied tree keeps links as links, and holes as holes") {
  const ScratchFolder source;
  const ScratchFolder target;
  const ScratchFolder outside;
  fs::create_directories(source.path / "a/b");
  write_file(source.path / "a/b/file", "content");
  fs::permissions(source.path / "a/b/file", fs::perms::owner_all);
  fs::create_hard_link(source.path / "a/b/file", source.path / "twin");
  fs::create_directory_symlink(outside.path, source.path / "way-out");
  write_file(source.path / "sparse", "start");
  fs::resize_file(source.path / "sparse", gib);

  copy_tree(source.path, target.path);

  CHECK(read_file(target.path / "twin") == "content");
  CHECK(fs::equivalent(target.path / "twin", target.path / "a/b/file"));
  CHECK_FALSE(fs::equivalent(target.path / "twin", source.path / "twin"));
  CHECK(fs::status(target.path / "twin").permissions() == fs::perms::owner_all);
  CHECK(fs::read_symlink(target.path / "way-out") == outside.path);
  CHECK(fs::file_size(target.path / "sparse") == gib);
  CHECK(disk_usage({target.path}) < mib);
}

}  // namespace sandkeep::container
