"""The machine is what the tests that use it take it for."""

import json

from machine import Account, Machine


def test_it_is_a_cgroup_v2_host_that_runs_containers(machine: Machine) -> None:
    assert machine.run("stat -fc %T /sys/fs/cgroup").stdout == "cgroup2fs\n"
    assert machine.run("ls /sys/class/net").stdout == "lo\n"

    spec = json.loads(machine.run("runc spec && cat config.json").stdout)
    image = machine.run("realpath /var/lib/sandkeep/images/default/rootfs").stdout
    spec["root"]["path"] = image.strip()
    spec["linux"]["resources"]["memory"] = {"limit": 64 * 2**20}
    spec["process"]["terminal"] = False
    spec["process"]["args"] = ["python", "-c", "print(open('/sys/fs/cgroup/memory.max').read())"]
    limit = machine.run("cat > config.json && runc run probe", stdin=json.dumps(spec)).stdout
    assert int(limit) == 64 * 2**20


def test_the_user_can_start_sandkeep_and_map_their_ids(machine: Machine) -> None:
    machine.run("sandkeep --version", Account.USER)
    owner = machine.run(
        "unshare --map-root-user --map-auto"
        " stat -c %u:%G .local/share/sandkeep/images/default/rootfs/var/mail",
        Account.USER,
    )
    assert owner.stdout == "0:mail\n"


def test_a_power_cut_ends_commands_and_loses_only_unsynced_files(machine: Machine) -> None:
    with machine.spawn("cat") as echo:
        assert echo.stdin and echo.stdout
        for line in (b"one\n", b"\xff\x00two\n"):
            echo.stdin.write(line)
            echo.stdin.flush()
            assert echo.stdout.readline() == line

        machine.run("echo kept > synced && sync synced . && echo lost > unsynced")
        machine.cut_power()
        assert echo.wait(timeout=10) != 0

    machine.boot()
    assert machine.run("cat synced").stdout == "kept\n"
    assert machine.run("cat unsynced", check=False).stdout == ""
