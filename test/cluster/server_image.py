"""The image that scripts/build-server-image made, and a later one."""

import json
import tarfile
from pathlib import PurePath

from harness import REPOSITORY

from cluster import FOLDER, load_image, run

NAME = "localhost/sandkeep"
LAYOUT = REPOSITORY / "build/server-image"
VERSION = (REPOSITORY / "deploy/chart/Chart.yaml").read_text().split("appVersion:")[1].split()[0]
LATER_BUILD = "default-later000"


def load_built():
    run("skopeo", "copy", f"oci:{LAYOUT}:{VERSION}", f"oci:server:{VERSION}")
    load_image("server", VERSION, NAME)


def load_later():
    """Load, as the tag `later`, a server whose only sandbox image is another build."""
    manifest = json.loads(run("skopeo", "inspect", "--raw", f"oci:server:{VERSION}").stdout)
    blob = FOLDER / "server/blobs" / manifest["layers"][1]["digest"].replace(":", "/")
    with tarfile.open(blob, "r|gz") as old, tarfile.open(FOLDER / "later.tar", "w") as new:
        archive = next(member for member in old if member.isfile())
        path = PurePath(archive.name)
        new.addfile(tarfile.TarInfo(str(path.with_name(f".wh.{path.name}"))))
        archive.name = str(path.with_name(f"{LATER_BUILD}.tar.zst"))
        new.addfile(archive, old.extractfile(archive))
    run("umoci", "raw", "add-layer", "--image", f"server:{VERSION}", "--tag=later", "later.tar")
    load_image("server", "later", NAME)
