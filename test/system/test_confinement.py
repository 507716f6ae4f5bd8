"""What a sandbox's root may not do to the kernel, its mounts, its agent or the daemon."""

import platform
import socket

import pytest
from keeping import needs_runc

# With their numbers on x86-64 and on ARM64.
FORBIDDEN = {
    "add_key": (248, 217),
    "bpf": (321, 280),
    "clone3": (435, 435),
    "finit_module": (313, 273),
    "fsopen": (430, 430),
    "io_uring_setup": (425, 425),
    "kexec_load": (246, 104),
    "keyctl": (250, 219),
    "mount": (165, 40),
    "mount_setattr": (442, 442),
    "move_mount": (429, 429),
    "open_by_handle_at": (304, 265),
    "open_tree": (428, 428),
    "perf_event_open": (298, 241),
    "pivot_root": (155, 41),
    "setns": (308, 268),
    "syslog": (103, 116),
    "umount2": (166, 39),
    "unshare": (272, 97),
    "userfaultfd": (323, 282),
}
CLONE = (56, 220)
COLUMN = platform.machine() == "aarch64"
HELPERS = """
import ctypes, errno, os, socket
libc = ctypes.CDLL(None, use_errno=True)
def syscall(*numbers):
    if libc.syscall(*map(ctypes.c_long, numbers)) < 0:
        raise OSError(ctypes.get_errno(), "")
def outcome(code):
    try:
        exec(code)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "done"
"""


def outcomes(box, *statements):
    """The name of each statement's errno, or `done`."""
    printed = box.python(f"{HELPERS}print(*map(outcome, {statements!r}))").output
    return dict(zip(statements, printed.split(), strict=True))


def all_end_in(error, box, *statements):
    assert outcomes(box, *statements) == dict.fromkeys(statements, error)


@needs_runc("no filter applies to steps, whose calls never reach Linux")
def test_forbidden_system_calls_are_refused(shared_box):
    # The arguments are invalid, so a call that got past the filter would fail in another way.
    calls = [f"syscall({pair[COLUMN]}, *[-1] * 6) # {name}" for name, pair in FORBIDDEN.items()]
    new_user, new_mounts, share_folders = 0x10000000, 0x20000, 0x200
    calls += [f"syscall({CLONE[COLUMN]}, {new | share_folders})" for new in (new_user, new_mounts)]
    calls += [f"socket.socket(socket.AF_{name})" for name in ("VSOCK", "PACKET", "ALG")]
    all_end_in("ENOSYS", shared_box, *calls)


@needs_runc("socket options belong to its own network stack")
def test_its_root_has_no_power_over_devices_or_the_network(shared_box):
    all_end_in(
        "EPERM",
        shared_box,
        "os.mknod('/tmp/null', 0o20666, os.makedev(1, 3))",
        "socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP)",
        "socket.socket().setsockopt(socket.IPPROTO_IP, socket.IP_TRANSPARENT, 1)",
    )
    assert shared_box.bash("grep NoNewPrivs /proc/self/status").output.split()[1] == "1"


def test_no_datagram_goes_round_the_proxy(shared_box):
    with socket.socket(type=socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        send = f"s = socket.socket(type=socket.SOCK_DGRAM); s.connect({listener.getsockname()})"
        all_end_in("ECONNREFUSED", shared_box, f"{send}; s.send(b'x'); s.settimeout(60); s.recv(1)")
        with pytest.raises(BlockingIOError):
            listener.recv(1, socket.MSG_DONTWAIT)


@needs_runc("the errors differ; test_runs.py holds a run read-only")
def test_a_run_cannot_be_changed_by_any_way_round(server, box):
    data = server.folder / "runs/one/data"
    data.parent.mkdir(parents=True)
    data.write_text("measured")
    server.configure('[[runs]]\npath = "runs"')
    box.call("mount_run", run="one")
    before = data.stat().st_ctime_ns
    all_end_in(
        "EROFS",
        box,
        "open(f'/proc/self/fd/{os.open(\"/runs/one/data\", os.O_RDONLY)}', 'w')",
        "os.truncate('/runs/one/data', 0)",
        "os.utime('/runs/one/data')",
        "os.chown('/runs/one/data', 1, 1)",
        "os.setxattr('/runs/one/data', 'user.a', b'')",
        "os.rename('/runs/one', '/runs/two')",
    )
    all_end_in("EXDEV", box, "os.link('/runs/one/data', '/outputs/data')")
    for lifting in "umount /runs/one", "unshare -Urm mount -o remount,rw,bind /runs/one":
        assert box.bash(lifting).is_error
    assert box.bash("cat /runs/one/data").output == "measured"
    assert data.stat().st_ctime_ns == before


@needs_runc("/proc/sys is its own, and writable")
def test_what_the_daemon_hands_in_is_read_only(shared_box):
    folders = ["/.sandkeep/guest/python", "/.sandkeep/snapshots", "/.sandkeep/inbox", "/runs"]
    all_end_in(
        "EROFS",
        shared_box,
        *(f"os.mkdir('{folder}/new')" for folder in folders),
        "os.chmod('/.sandkeep/guest/agent', 0o755)",
        "os.unlink('/.sandkeep/guest/python/sandkeep_kernel/server.py')",
    )
    writable = "find /proc/sys /sys/fs/cgroup -maxdepth 2 -type f -writable"
    assert shared_box.bash(writable).output == ""


@needs_runc("another process's working directory cannot be read")
def test_the_daemons_socket_and_records_are_out_of_reach(server, shared_box):
    roots = ["", "/outputs/../..", "/proc/self/root/..", "/.sandkeep/drafts/../.."]
    assert (server.state / "daemon.sock").is_socket()
    all_end_in(
        "ENOENT",
        shared_box,
        *(f"os.stat('{root}{server.state}/records/records.db')" for root in roots),
        *(f"os.stat('/outputs/../../{name}')" for name in ("daemon.sock", "records")),
        f"socket.socket(socket.AF_UNIX).connect('{server.state}/daemon.sock')",
    )
    held = shared_box.bash("readlink /proc/[0-9]*/fd/* /proc/[0-9]*/cwd; true").output
    assert "/workspace" in held
    assert server.folder.name not in held


@needs_runc("the agent has no address, and its descriptors are listed")
def test_a_step_cannot_command_or_read_its_agent(shared_box):
    all_end_in("EACCES", shared_box, "open('/proc/1/mem')", "os.readlink('/proc/1/fd/0')")
    dial = "s = socket.socket(socket.AF_UNIX); s.connect('\\0sandkeep-agent'); s.settimeout(60)"
    all_end_in("done", shared_box, f"{dial}; assert s.recv(1) == b''", "os.kill(1, 9)")
    assert shared_box.bash("echo alive").output == "alive"
