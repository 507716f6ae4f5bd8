"""What an installation has left on its host. As a script: leaks.py STATE_DIR [KNOWN_ID...]"""

import contextlib
import os
import sys
from pathlib import Path


def describe(pid, part="cmdline"):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/{part}").read_text(errors="replace").replace("\0", " ")
    return ""


def processes_with(word, part="mountinfo"):
    """The other processes with this word in a file of theirs under /proc."""
    pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - {os.getpid()}
    return {pid for pid in pids if word in describe(pid, part)}


def shared_cgroup(state):
    """The name of the cgroup that holds the installation's containers, if one runs in a cgroup."""
    for identity in state.glob("containers/*/identity"):
        with contextlib.suppress(OSError, IndexError):
            table = describe(identity.read_text().split()[0], "cgroup")
            return "sandkeep-" + table.split("/sandkeep-")[1].partition("/")[0]
    return None


def find_leaks(state, known_ids, *, tag, cgroup):
    """What is left once every sandbox is gone, and the daemon has stopped.

    The installation's processes have `tag` in their mount table or environment. `cgroup` is a
    pattern for its cgroup's name.
    """
    processes = processes_with(tag) | processes_with(tag, "environ")
    leaks = [f"process {pid}: {describe(pid)}" for pid in processes]
    mounts = Path("/proc/thread-self/mountinfo").read_text().splitlines()
    leaks += [f"mount {line}" for line in mounts if f"{state}/" in line or "/sb-" in line]
    for folder, _, _ in os.walk("/sys/fs/cgroup"):
        if cgroup and Path(folder).match(f"{cgroup}/*"):
            leaks.append(f"cgroup {folder}")
    for name in ("sandboxes", "containers", "trash", "outputs"):
        kept = known_ids if name == "outputs" else ()
        leaks += [f"folder {path}" for path in (state / name).iterdir() if path.name not in kept]
    return leaks


if __name__ == "__main__":  # On a machine that has no other installation.
    for leak in find_leaks(Path(sys.argv[1]), sys.argv[2:], tag="/.sandkeep/", cgroup="sandkeep-*"):
        print(leak)
