"""Servers that share one place in a real bucket, like one replica's successive volumes."""

import contextlib
import json
import os
import shutil
import tempfile
from pathlib import Path

from harness import Server, wait_until
from s3_server import KEY_ID, SECRET


class Place:
    """A prefix of its own in the bucket, and an rclone whose transfers a test can hold up."""

    def __init__(self, s3):
        self.s3 = s3
        self.prefix = f"lab/{os.urandom(4).hex()}"
        self._stack = contextlib.ExitStack()
        self.folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.folder.chmod(0o777)  # A root daemon's rclone has an ID of its own.
        (self.folder / "key-id").write_text(KEY_ID)
        self.set_secret(SECRET)
        wrapper = self.folder / "rclone"
        wrapper.write_text(f"""#!/bin/sh
case "$*" in *rcat*.outputs.*)
    while [ -e {self.folder}/hold ]; do : > {self.folder}/held; /bin/sleep 0.05; done
esac
exec {shutil.which("rclone")} "$@"
""")
        wrapper.chmod(0o755)

    def table(self, **changes):
        settings = {
            "url": f"s3://{self.prefix}",
            "endpoint": self.s3.endpoint,
            "interval": "1s",
            "lease": "1h",
            "images": False,
        } | changes
        return "\n".join(
            [
                "[backup]",
                *(f"{key} = {json.dumps(value)}" for key, value in settings.items()),
                f'access_key_id = {{ file = "{self.folder}/key-id" }}',
                f'secret_access_key = {{ file = "{self.folder}/secret" }}',
            ]
        )

    def server(self, config="", **changes):
        """A server with an empty state folder. `changes` go into its `[backup]`."""
        path = {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        server = Server(f"{config}\n{self.table(**changes)}", env=path)
        return self._stack.enter_context(contextlib.closing(server))

    def set_secret(self, secret):
        (self.folder / "draft").write_text(secret)
        (self.folder / "draft").replace(self.folder / "secret")

    @contextlib.contextmanager
    def refusing(self):
        self.set_secret("not the key")
        try:
            yield
        finally:
            self.set_secret(SECRET)

    @contextlib.contextmanager
    def holding_uploads(self):
        """Holds up each upload of outputs. Gives a function that waits until there is one."""
        (self.folder / "hold").touch()
        try:
            yield lambda: wait_until((self.folder / "held").exists)
        finally:
            (self.folder / "hold").unlink()

    def remote(self, name=""):
        return f":s3:{self.prefix}/0/{name}"

    def archives(self, subject):
        """The names of a sandbox's archives by part, of which there must be one each."""
        names = self.s3.rclone("lsf", self.remote("archives/")).split()
        own = [name for name in names if name.startswith(f"{subject}.")]
        parts = {name.split(".")[1]: name for name in own}
        assert len(parts) == len(own), own
        return parts

    def close(self):
        self._stack.close()


def put_away(server, *boxes):
    for box in boxes:
        server.cli("hibernate", box.id)
    server.cli("backup")


def once_started(server):
    """Returns the server when the last holder's lease has run out, and it has taken over."""
    wait_until(lambda: server.cli("ls", check=False).returncode == 0)
    return server


def backup_of(server, box):
    return server.json("show", box.id)["backup"]
