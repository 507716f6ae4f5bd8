"""Several `sandkeep serve` on loopback, as one service.

with contextlib.closing(Cluster(3)) as cluster:
    box = cluster.sandbox_on(2)
    assert cluster.through(0, box).python("6 * 7").output == "42"
"""

import contextlib
import json
import secrets
import signal

from harness import Server, wait_until
from s3_server import free_ports
from serving import Site


class Cluster:
    """`token` is the local account's."""

    def __init__(self, size):
        self.servers = [Server() for _ in range(size)]
        ports = free_ports(2 * size)
        self.ports, self._http_ports = ports[:size], ports[size:]
        self.sites = [None] * size
        key = secrets.token_hex(32)
        for server in self.servers:
            (server.folder / "key").write_text(key)
        self.configure()
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(self.close)
            for replica in range(size):
                self.start(replica)
            self.settle()
            on_failure.pop_all()
        self.token = self.sites[0].first_token

    def configure(self, config="", closed=(), size=None):
        """`config` is TOML to add to every file. `size` shortens the list of replicas."""
        addresses = [f"localhost:{port}" for port in self.ports[:size]]
        for replica, server in enumerate(self.servers):
            server.configure(
                f"{config}\n[cluster]\nreplicas = {json.dumps(addresses)}\nreplica = {replica}\n"
                f'listen = "127.0.0.1:{self.ports[replica]}"\nkey.file = "key"\n'
                f"closed = {list(closed)}"
            )

    def start(self, replica):
        self.sites[replica] = Site(self.servers[replica], f"127.0.0.1:{self._http_ports[replica]}")

    def states(self, replica):
        return [row["state"] for row in self.servers[replica].json("replicas")]

    def settle(self):
        """Wait until every replica has heard that every other is open."""
        for replica in range(len(self.servers)):
            wait_until(lambda asked=replica: set(self.states(asked)) == {"open"})

    @contextlib.contextmanager
    def without(self, replica):
        """The replica's daemon is killed, and afterwards started again."""
        self.servers[replica].kill_daemon()
        self.sites[replica].close()
        try:
            yield
        finally:
            self.start(replica)
            self.settle()

    @contextlib.contextmanager
    def pausing(self, replica):
        """Its connections stay open and say nothing, as when a machine is cut off."""
        self.sites[replica].process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.sites[replica].process.send_signal(signal.SIGCONT)
            self.settle()

    def client(self, replica, token=None, **options):
        return self.sites[replica].client(token or self.token, **options)

    def through(self, replica, box):
        """The same sandbox, for the same account, by way of this replica."""
        return self.client(replica, box.client.token).sandbox(box.id)

    def sandbox_on(self, home, token=None, **options):
        self.configure(closed=set(range(len(self.servers))) - {home})
        try:
            return self.client(home, token).sandbox(**options)
        finally:
            self.configure()

    def home_of(self, sandbox_id):
        """By where its files are."""
        places = [server.state / "sandboxes" / sandbox_id for server in self.servers]
        (home,) = (replica for replica, place in enumerate(places) if place.exists())
        return home

    def close(self):
        with contextlib.ExitStack() as stack:
            for server, site in zip(self.servers, self.sites, strict=True):
                stack.callback(server.close)
                if site:
                    stack.callback(site.close)
