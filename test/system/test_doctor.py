"""What `doctor` finds. Each fault is staged in user and mount namespaces of the test's own."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import BINARY, PATIENCE

PRIVATELY = ["unshare", "--map-root-user", "--mount"]
AS_ANA = "unshare --map-user=4242 --map-group=4242"


@pytest.fixture
def examine(tmp_path):
    """Runs `doctor` after some bash, and gives its findings by subject."""
    if subprocess.run([*PRIVATELY, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this user may not make namespaces with unshare")
    # With no image, the examination ends before it would start a daemon in the namespace.
    config = tmp_path / "config.toml"
    config.write_text('state_dir = "disk/state"\nimages_dir = "none"\n')
    (tmp_path / "disk").mkdir()

    def run(staging="true", launcher=""):
        script = f'set -e; {staging}; exec {launcher} "$@"'
        command = [*PRIVATELY, "bash", "-c", script, "-", BINARY, "--config", config]
        done = subprocess.run(
            [*command, "doctor", "--json"],
            cwd=tmp_path,
            capture_output=True,
            timeout=PATIENCE,
            check=False,
        )
        assert (done.returncode, done.stderr) == (1, b"")
        return {finding["subject"]: finding for finding in json.loads(done.stdout)["findings"]}

    return run


@pytest.fixture
def examine_as_ana(examine, tmp_path):
    """Runs `doctor` as an ordinary user, whose /etc holds the given files."""

    def run(files):
        for name, text in {"passwd": "ana:x:4242:4242::/home/ana:/bin/sh\n", **files}.items():
            (tmp_path / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "etc" / name).write_text(text)
        return examine("mount --bind etc /etc", AS_ANA)

    return run


def test_a_sound_host_passes_and_keeps_no_trial_sandbox(server):
    report = server.json("doctor")
    verdicts = {finding["subject"]: finding["verdict"] for finding in report["findings"]}
    assert report["ok"]
    assert verdicts.keys() >= {"runtime", "limits", "hibernation"}
    assert verdicts["sandbox"] == "ok"
    assert server.json("ls", "--all") == []
    assert list((server.state / "containers").iterdir()) == []


def test_no_image(make_server):
    done = make_server('images_dir = "none"').cli("doctor", check=False)
    assert done.returncode == 1
    assert "to mend: sandkeep image build" in done.stdout


@pytest.mark.parametrize("ranges", ["", "ana:100000:1000\n", "bob:100000:65536\n"])
def test_no_subordinate_range(examine_as_ana, ranges):
    finding = examine_as_ana({"subuid": ranges, "subgid": ranges})["subuid"]
    assert finding["verdict"] == "problem"
    assert finding["remedy"].startswith("sudo usermod --add-subuids ")
    assert finding["remedy"].endswith(" ana")
    assert (" 100000-" in finding["remedy"]) == (ranges == "")


def test_a_subordinate_range(examine_as_ana):
    files = {"subuid": "ana:100000:65536\n", "subgid": "4242:100000:65536\n"}
    assert examine_as_ana(files)["subuid"]["verdict"] == "ok"


def test_a_daemon_that_would_die_at_logout(examine_as_ana):
    if "/user@" not in Path("/proc/self/cgroup").read_text():
        commented = {"systemd/logind.conf": "[Login]\n#KillUserProcesses=yes\n"}
        assert examine_as_ana(commented)["logout"]["verdict"] == "ok"
    drop_in = {"systemd/logind.conf.d/site.conf": "[Login]\nKillUserProcesses=yes\n"}
    finding = examine_as_ana(drop_in)["logout"]
    assert finding["verdict"] == "warning"
    assert "loginctl enable-linger ana" in finding["remedy"]


@pytest.mark.parametrize(
    ("restricted", "remedy"), [(0, "user.max_user_namespaces"), (1, "apparmor_parser")]
)
def test_blocked_user_namespaces(examine, restricted, remedy):
    # This limit belongs to the user namespace that sets it.
    finding = examine(
        "echo 0 > /proc/sys/user/max_user_namespaces; mount -t tmpfs tmpfs /proc/sys/kernel; "
        f"echo {restricted} > /proc/sys/kernel/apparmor_restrict_unprivileged_userns"
    )["user namespaces"]
    assert finding["verdict"] == "problem"
    assert remedy in finding["remedy"]


def test_a_state_folder_on_an_unfit_file_system(examine):
    # NFS is on the same list as overlayfs, which a test can mount.
    staging = "mkdir a b; mount -t overlay -o lowerdir=a:b overlay disk"
    finding = examine(staging)["state folder"]
    assert finding["verdict"] == "problem"
    assert "overlayfs" in finding["detail"]
    assert "state_dir" in finding["remedy"]


def test_a_state_folder_in_memory(examine):
    finding = examine("mount -t tmpfs tmpfs disk")["state folder"]
    assert finding["verdict"] == "warning"
    assert "reboot" in finding["detail"]
