"""Makes OCI images for tests, from parts of the default image."""

import hashlib
import io
import json
import platform
import re
import tarfile
from pathlib import Path

# Nothing in the tests reads these, and they are most of the bytes.
UNNEEDED = re.compile(r"/usr/share/(doc|man|locale|perl|zoneinfo)|/gconv/|/perl/5|typeshed|stubs")


def installed_packages(root):
    """The paragraphs of dpkg's database, by package."""
    paragraphs = (root / "var/lib/dpkg/status").read_text().strip().split("\n\n")
    return {paragraph.split()[1]: paragraph for paragraph in paragraphs}


def with_dependencies(installed, wanted):
    chosen, pending = set(), list(wanted)
    while pending:
        if (name := pending.pop()) in installed and name not in chosen:
            chosen.add(name)
            for needs in re.findall(r"^(?:Pre-)?Depends: (.*)", installed[name], re.MULTILINE):
                pending += re.findall(r"(?:^|[,|] )([\w.+-]+)", needs)
    return chosen


def entry(name, **attributes):
    member = tarfile.TarInfo(name)
    member.mode = 0o755
    for key, value in attributes.items():
        setattr(member, key, value)
    return member


def add_file(archive, name, text, **attributes):
    archive.addfile(entry(name, size=len(text.encode()), **attributes), io.BytesIO(text.encode()))


def add_from(archive, root, path):
    def owned_by_root(member):
        member.uid = member.gid = 0
        return member

    if path.is_symlink() or path.is_dir() or (path.is_file() and path.stat().st_mode & 0o004):
        archive.add(path, path.relative_to(root), recursive=False, filter=owned_by_root)


def debian_layer(root, packages):
    """Those packages of the root file system, with what they depend on, as a tar file."""
    installed = installed_packages(root)
    chosen = with_dependencies(installed, ["base-files", *packages])
    paths = {root / "usr/bin/awk", root / "var/lib/dpkg/info/format"}
    for notes in (root / "var/lib/dpkg/info").iterdir():
        if notes.stem.partition(":")[0] in chosen:
            paths.add(notes)
            names = notes.read_text().splitlines() if notes.suffix == ".list" else []
            paths.update(root / name[1:] for name in names[1:] if not UNNEEDED.search(name))
    for pattern in ("passwd", "group", "alternatives/awk", "apt/sources.list"):
        paths.update((root / "etc").glob(pattern))
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(paths):
            add_from(archive, root, path)
        status = "".join(installed[name] + "\n\n" for name in sorted(chosen))
        add_file(archive, "var/lib/dpkg/status", status, mode=0o644)
    return buffer.getvalue()


def layer(*members):
    """A tar file of (name, text) pairs and of what `entry` gives."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            else:
                add_file(archive, *member)
    return buffer.getvalue()


def write_layout(folder: Path, layers, env=()):
    blobs = folder / "blobs/sha256"
    blobs.mkdir(parents=True)

    def store(kind, content):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(data).hexdigest()
        (blobs / digest).write_bytes(data)
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(data)}

    stored = [store("layer.v1.tar", content) for content in layers]
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Env": list(env)},
        "rootfs": {"type": "layers", "diff_ids": [blob["digest"] for blob in stored]},
    }
    manifest = {"schemaVersion": 2, "config": store("config.v1+json", config), "layers": stored}
    index = {"schemaVersion": 2, "manifests": [store("manifest.v1+json", manifest)]}
    (folder / "index.json").write_text(json.dumps(index))
    (folder / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return folder
