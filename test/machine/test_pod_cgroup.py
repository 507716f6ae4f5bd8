"""The server image's start under cgroup v2, which the test cluster's node does not have."""

from pathlib import Path

import pytest
from installation import Installation, wait_until
from machine import Account, Machine

CONFINE = Path(__file__).resolve().parents[2] / "deploy/image/confine-cgroups"
POD = "/sys/fs/cgroup/system.slice/pod.service"
GIB = 2**30


def test_sandboxes_stay_within_a_privileged_containers_cgroup(machine: Machine) -> None:
    sandkeep = Installation(machine, Account.ROOT, "spares = false")
    sandkeep.shell("cat > confine-cgroups", stdin=CONFINE.read_text())
    # As such a container starts: limited, with mounts of its own, and the node's cgroups in view.
    sandkeep.shell(
        f"systemd-run --same-dir --unit=pod --property=MemoryMax={GIB} --property=Delegate=yes "
        f"unshare --mount bash confine-cgroups {sandkeep.command} daemon"
    )
    wait_until(lambda: sandkeep.shell("cat state/daemon.pid || systemctl is-active --quiet pod"))
    box = sandkeep.sandbox()
    assert int(box.bash("cat /sys/fs/cgroup/memory.max").output) == GIB * 3 // 4

    (group,) = map(Path, sandkeep.shell(f"find /sys/fs/cgroup -name {box.id}").split())
    assert group.is_relative_to(POD)
    total = int(sandkeep.shell(f"cat {group.parent}/memory.max"))
    assert total == pytest.approx(GIB * 19 / 20, rel=0.001)
    assert sandkeep.shell(f"cat {POD}/cgroup.procs") == ""
