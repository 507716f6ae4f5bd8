"""A virtual machine that a test can run commands in, cut the power of, and boot again.

Commands travel over SSH on virtio ports, one connection for each account, so they behave like
local subprocesses and the machine needs no network.
"""

import enum
import os
import shlex
import subprocess
import time
from pathlib import Path

BOOT_SECONDS = 300
CHECKOUT = "/opt/sandkeep"


class Account(enum.Enum):
    """Who runs a command. The value is the login name."""

    ROOT = "root"
    USER = "sandkeep-test"

    @property
    def port(self) -> str:
        return self.name.lower()


class Machine:
    """One machine on its own copy of the disk that `make-disk` wrote into `template`."""

    def __init__(self, template: Path, folder: Path, memory_mib: int = 4096) -> None:
        self._template = template
        self._folder = folder
        self._memory_mib = memory_mib
        self._processes: list[subprocess.Popen[bytes]] = []
        backing = ["-F", "raw", "-b", str(template / "disk.img")]
        subprocess.run(
            ["qemu-img", "create", "-q", "-f", "qcow2", *backing, "disk.qcow2"],
            cwd=folder,
            check=True,
        )

    def boot(self) -> None:
        """Starts the machine, and returns once it takes commands."""
        assert not self._processes, "the machine is already on"
        deadline = time.monotonic() + BOOT_SECONDS
        self._start(self._qemu_command())
        for account in Account:
            self._wait_for(f"{account.port}.port", deadline)
            self._start(self._connect_command(account))
        for account in Account:
            self._wait_for(f"{account.port}.ssh", deadline)

    def cut_power(self) -> None:
        """Kills the machine, so that whatever it has not written to its disk is lost."""
        for process in self._processes:
            process.kill()
            process.wait()
        self._processes.clear()
        for account in Account:
            for socket in (f"{account.port}.port", f"{account.port}.ssh"):
                (self._folder / socket).unlink(missing_ok=True)

    def run(
        self,
        command: str,
        account: Account = Account.ROOT,
        *,
        stdin: str = "",
        timeout: float = 300,
        check: bool = True,
    ) -> subprocess.CompletedProcess[str]:
        """Runs a shell command to its end. With `check`, a failure shows all of its output."""
        result = subprocess.run(
            self.command_line(command, account),
            input=stdin,
            capture_output=True,
            text=True,
            timeout=timeout,
            check=False,
        )
        if check and result.returncode != 0:
            output = result.stdout + result.stderr
            raise AssertionError(f"{command!r} exited with {result.returncode}:\n{output}")
        return result

    def spawn(self, command: str, account: Account = Account.ROOT) -> subprocess.Popen[bytes]:
        """Starts a shell command with pipes to its stdin and stdout."""
        return subprocess.Popen(
            self.command_line(command, account), stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def command_line(self, command: str, account: Account = Account.ROOT) -> list[str]:
        """The host command that runs `command` inside, for a client that starts its own server."""
        # Once the shared connection is gone, ssh must fail rather than look for the host.
        return [*self._ssh(account, proxy="false"), command]

    def console(self) -> str:
        """What the kernel and systemd have printed, over all boots."""
        return (self._folder / "console.log").read_text(errors="replace")

    def _ssh(self, account: Account, *options: str, proxy: str) -> list[str]:
        return [
            *("ssh", "-F", "none", "-T", "-S", str(self._folder / f"{account.port}.ssh")),
            *("-o", f"ProxyCommand={proxy}", "-o", "BatchMode=yes", "-o", "LogLevel=ERROR"),
            *("-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null"),
            *options,
            f"{account.value}@machine",
        ]

    def _connect_command(self, account: Account) -> list[str]:
        proxy = shlex.join(["socat", "STDIO", f"UNIX-CONNECT:{account.port}.port,retry=10"])
        # Now and then a command's end is reported only with the next message, so keep some coming.
        nudges = ("-o", "ServerAliveInterval=1", "-o", "ServerAliveCountMax=86400")
        return self._ssh(account, "-M", "-N", *nudges, proxy=proxy)

    def _qemu_command(self) -> list[str]:
        command = [
            *("qemu-system-x86_64", "-nodefaults", "-no-reboot", "-display", "none"),
            *("-accel", os.environ.get("SANDKEEP_MACHINE_ACCEL", "tcg"), "-cpu", "max"),
            *("-smp", "2", "-m", str(self._memory_mib), "-nic", "none"),
            *("-kernel", str(self._template / "vmlinuz")),
            *("-initrd", str(self._template / "initrd.img")),
            *("-append", "root=/dev/vda rw console=ttyS0 panic=-1"),
            *("-drive", "file=disk.qcow2,format=qcow2,if=virtio"),
            *("-chardev", "file,id=console,path=console.log,append=on"),
            *("-serial", "chardev:console", "-device", "virtio-rng", "-device", "virtio-serial"),
        ]
        for port in (account.port for account in Account):
            command += ["-chardev", f"socket,id={port},path={port}.port,server=on,wait=off"]
            command += ["-device", f"virtserialport,chardev={port},name={port}"]
        return command

    def _start(self, command: list[str]) -> None:
        # The death signal keeps a killed test run from leaving a machine behind.
        command = ["setpriv", "--pdeathsig", "KILL", *command]
        self._processes.append(
            subprocess.Popen(command, cwd=self._folder, stdin=subprocess.DEVNULL)
        )

    def _wait_for(self, socket: str, deadline: float) -> None:
        while not (self._folder / socket).exists():
            ended = any(process.poll() is not None for process in self._processes)
            if ended or time.monotonic() > deadline:
                self.cut_power()
                raise AssertionError(f"the machine did not boot:\n{self.console()[-4000:]}")
            time.sleep(0.1)
