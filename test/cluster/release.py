"""The chart, installed as `sandkeep`, and ways into its replicas."""

import base64
import http.client
import json
import os

from harness import REPOSITORY
from serving import Site

from cluster import FOLDER, PATIENCE, get, kubectl, poll, run

ACCOUNT = "ana"


class Door(Site):
    """The HTTP port of the Service or of one pod, for the clients in `serving`."""

    def __init__(self, address, token):
        self.address, self.first_token = address, token

    def connection(self):
        return http.client.HTTPConnection(self.address, 8420, timeout=PATIENCE)

    def request(self, *arguments, headers=None, **options):
        # As behind a load balancer, every replica is asked by the same name.
        headers = {"Host": "sandkeep.default.svc:8420"} | (headers or {})
        return super().request(*arguments, headers=headers, **options)


class Release:
    def __init__(self, **values):
        self.values = {}
        self.upgrade(**values)

    def helm_upgrade(self, check=True, **changes):
        (FOLDER / "values.json").write_text(json.dumps(self.values | changes))
        helm, chart = os.environ["SANDKEEP_HELM"], REPOSITORY / "deploy/chart"
        return run(helm, "upgrade", "--install", "sandkeep", chart, "-f=values.json", check=check)

    def upgrade(self, **changes):
        self.values |= changes
        self.helm_upgrade()
        self.wait_until_ready()

    def wait_until_ready(self):
        def settled():
            assert self.restarts() < 3, "a replica keeps failing"
            stateful_set = get("statefulset", "sandkeep")
            state = stateful_set["status"]
            counts = {state.get(key) for key in ("replicas", "updatedReplicas", "readyReplicas")}
            current = state.get("observedGeneration") == stateful_set["metadata"]["generation"]
            return current and counts == {self.values["replicas"]}

        def connected(replica):
            peers = self.json(replica, "replicas")
            return [peer["state"] != "unreachable" for peer in peers] == [True] * len(wanted)

        wanted = range(self.values["replicas"])
        poll(settled)
        poll(lambda: all(map(connected, wanted)))

    def pods(self):
        return get("pods", "--selector=app.kubernetes.io/name=sandkeep")["items"]

    def restarts(self):
        states = (pod["status"].get("containerStatuses", []) for pod in self.pods())
        return sum(container["restartCount"] for state in states for container in state)

    def secrets(self):
        stored = get("secret", "sandkeep")["data"]
        return {key: base64.b64decode(value).decode() for key, value in stored.items()}

    def service(self):
        address = get("service", "sandkeep")["spec"]["clusterIP"]
        return Door(address, self.secrets()[f"token-{ACCOUNT}"])

    def doors(self):
        """Those of the pods that run, by ordinal. A pod's address changes when it restarts."""
        token = self.secrets()[f"token-{ACCOUNT}"]
        return {
            int(pod["metadata"]["name"].rpartition("-")[2]): Door(pod["status"]["podIP"], token)
            for pod in self.pods()
            if pod["status"]["phase"] == "Running"
        }

    def inside(self, replica, *command):
        return kubectl("exec", f"sandkeep-{replica}", "--", *command).stdout

    def json(self, replica, *arguments):
        return json.loads(self.inside(replica, "sandkeep", *arguments, "--json"))

    def home_of(self, box):
        """The replica on whose volume the sandbox's files are."""
        box.call("write_file", path="/tmp/started", content="")
        folders = ("ls", "/var/lib/sandkeep/state/sandboxes")
        (home,) = (each for each in self.doors() if box.id in self.inside(each, *folders))
        return home

    def image_builds(self, replica):
        return {build["build"]: build for build in self.json(replica, "image", "ls")}
