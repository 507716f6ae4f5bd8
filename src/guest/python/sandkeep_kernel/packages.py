"""Makes what is installed importable, and notices when it replaces what was already imported."""

import itertools
import os
import re
import site
import sys

_METADATA = re.compile(r"([^-]+)-([^-]+?)(-py.*)?\.(dist|egg)-info")


class PackageWatch:
    """Costs a few `stat` calls for as long as nothing is installed."""

    def __init__(self) -> None:
        self._stamps = _stamp_folders()
        self.changed = False  # Whether anything has been installed since the start.
        self._versions = _installed_versions(self._stamps)
        self._path_files = _path_files(self._stamps)
        self._modules_before = len(sys.modules)
        self._held: dict[str, str] = {}  # The loaded version of each replaced package.
        self._untold: dict[str, str] = {}

    def look(self) -> list[str]:
        """Return a sentence on each replacement that no Python step has been told of yet."""
        stamps = _stamp_folders()
        if stamps != self._stamps:
            stamps = self._extend_import_path(stamps)
            versions = _installed_versions(stamps)
            for package, before in self._versions.items():
                if versions.get(package) != before:
                    self._note_change(package, before, versions.get(package))
            self._stamps, self._versions, self.changed = stamps, versions, True
        self._modules_before = len(sys.modules)
        return list(self._untold.values())

    def take(self) -> list[str]:
        """The same, for a Python step."""
        notes = self.look()
        self._untold.clear()
        return notes

    def _extend_import_path(self, stamps: dict[str, int]) -> dict[str, int]:
        """Do for `pip install --user` and `--editable` what Python does only when it starts."""
        if site.USER_SITE in stamps.keys() - self._stamps.keys() - set(sys.path):
            installed = [at for at, entry in enumerate(sys.path) if entry in stamps]
            sys.path.insert(min(installed, default=len(sys.path)), site.USER_SITE)
        path_files = _path_files(stamps)
        for folder, name in sorted(path_files - self._path_files):
            site.addpackage(folder, name, None)
        self._path_files = path_files
        return _stamp_folders()

    def _note_change(self, package: str, before: str, now: str | None) -> None:
        if self._was_loaded(package, before):
            self._held.setdefault(package, before)
        held = self._held.get(package, now)
        self._untold.pop(package, None)
        if held != now:
            change = f"{now} is now installed" if now else "it has been uninstalled"
            self._untold[package] = (
                f"The Python kernel still holds {package} {held}, although {change}. Run "
                "`%restart` in run_script to import it afresh; variables are carried over."
            )

    def _was_loaded(self, package: str, version: str) -> bool:
        # Modules are in the order of their import, and a later one may be of either version.
        earlier = set(itertools.islice(sys.modules.copy(), self._modules_before))
        return any(
            name in earlier or vars(sys.modules[name]).get("__version__") == version
            for name in _top_level_modules(package) & sys.modules.keys()
        )


def _stamp_folders() -> dict[str, int]:
    stamps = {}
    for folder in (*sys.path, site.ENABLE_USER_SITE and site.USER_SITE):
        if isinstance(folder, str) and folder.endswith("-packages"):
            try:
                stamps[folder] = os.stat(folder).st_mtime_ns
            except OSError:
                continue
    return stamps


def _path_files(folders: dict[str, int]) -> set[tuple[str, str]]:
    """Only in Python's own folders, not in one that the user has put on `sys.path`."""
    own = [at for at in folders if at in (*site.getsitepackages(), site.USER_SITE)]
    return {(at, name) for at in own for name in os.listdir(at) if name.endswith(".pth")}


def _installed_versions(folders: dict[str, int]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for folder in folders:
        for match in filter(None, map(_METADATA.fullmatch, os.listdir(folder))):
            versions.setdefault(match[1].lower().replace(".", "_"), match[2])
    return versions


def _top_level_modules(package: str) -> set[str]:
    from importlib import metadata

    names = {package}
    for distribution in metadata.distributions(name=package):
        names.update((distribution.read_text("top_level.txt") or "").split())
        for line in (distribution.read_text("RECORD") or "").splitlines():
            if module := re.match(r"(\w+)(/__init__)?\.py,", line):
                names.add(module[1])
    return names
