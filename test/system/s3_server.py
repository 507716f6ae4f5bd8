"""A real S3 server on loopback: SeaweedFS, from the environment in SANDKEEP_S3_TOOLS."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from pathlib import Path

KEY_ID = "AKIDSANDKEEPTEST"
SECRET = "wJalr-only-for-tests-K7MDENG"


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        listeners = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in listeners]


class S3Server:
    """Has the bucket `lab`, which only KEY_ID and SECRET open. `address` is the S3 port's."""

    def __init__(self, folder: Path, address: str = "127.0.0.1") -> None:
        self.folder = folder
        (folder / "store").mkdir(parents=True)
        (folder / "key-id").write_text(KEY_ID)
        (folder / "secret").write_text(SECRET)
        keys = {"accessKey": KEY_ID, "secretKey": SECRET}
        identity = {"name": "lab", "credentials": [keys], "actions": ["Admin"]}
        (folder / "identities.json").write_text(json.dumps({"identities": [identity]}))

        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.{port}" for part in parts for port in ("port", "port.grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://{address}:{ports['s3.port']}"
        self._filer_port = ports["filer.port"]
        # SeaweedFS has no option to put these elsewhere.
        self._sockets = [
            Path(f"/tmp/seaweedfs-{part}-grpc-{ports[f'{part}.port.grpc']}.sock") for part in parts
        ]
        command = [
            f"{os.environ['SANDKEEP_S3_TOOLS']}/bin/weed",
            *("server", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
            *("-dir=store", "-volume.max=64", "-master.volumeSizeLimitMB=1024"),
            *("-master.electionTimeout=200ms", "-master.peers=none", "-volume.minFreeSpace=0"),
            *("-s3", "-s3.config=identities.json", "-s3.port.iceberg=0", f"-s3.ip.bind={address}"),
            *("-s3.localSocket=s3.socket", "-filer.localSocket=filer.socket"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log)
        try:
            self._wait_for_port(address, ports["s3.port"])
            self.rclone("mkdir", ":s3:lab")
        except BaseException:
            self.close()
            raise

    def _wait_for_port(self, address: str, port: int) -> None:
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError), socket.create_connection((address, port)):
                return
            time.sleep(0.05)
        raise RuntimeError(f"SeaweedFS did not start: {(self.folder / 'log').read_text()}")

    def rclone(self, *arguments: str | Path) -> str:
        settings = {
            "PATH": os.environ["PATH"],
            "RCLONE_CONFIG": "/dev/null",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RCLONE_S3_PROVIDER": "Other",
            "RCLONE_S3_ENDPOINT": self.endpoint,
            "RCLONE_S3_ACCESS_KEY_ID": KEY_ID,
            "RCLONE_S3_SECRET_ACCESS_KEY": SECRET,
        }
        command = ["rclone", "--quiet", *arguments]
        return subprocess.check_output(command, env=settings, text=True, timeout=1800)

    def remove(self, folder: str) -> None:
        """Unlike Amazon's S3, SeaweedFS would go on listing a folder that was only emptied."""
        filer = http.client.HTTPConnection("127.0.0.1", self._filer_port, timeout=90)
        with contextlib.closing(filer):
            filer.request("DELETE", f"/buckets/{folder}?recursive=true")
            assert filer.getresponse().status == http.HTTPStatus.NO_CONTENT

    def entry(self, url: str, *, endpoint: str = "", secret: Path | None = None) -> str:
        """A `[[runs]]` table."""
        return f"""
[[runs]]
url = "{url}"
endpoint = "{endpoint or self.endpoint}"
access_key_id = {{ file = "{self.folder / "key-id"}" }}
secret_access_key = {{ file = "{secret or self.folder / "secret"}" }}
"""

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for path in self._sockets:
            path.unlink(missing_ok=True)
