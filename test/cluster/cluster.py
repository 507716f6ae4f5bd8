"""A real Kubernetes of one node. It must run under `enclose`, whose end is also its end."""

import json
import os
import resource
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

from harness import wait_until

NODE_ADDRESS = "10.244.0.1"
FOLDER = Path("/var/lib/cluster")
# Seconds after which a wait for the cluster counts as a hang.
PATIENCE = 400

API_SERVER = f"""kube-apiserver --etcd-servers=http://127.0.0.1:2379
    --advertise-address={NODE_ADDRESS} --service-cluster-ip-range=10.96.0.0/24
    --tls-cert-file=tls.crt --tls-private-key-file=tls.key --client-ca-file=tls.crt
    --kubelet-client-certificate=tls.crt --kubelet-client-key=tls.key
    --kubelet-preferred-address-types=InternalIP --authorization-mode=RBAC --allow-privileged
    --service-account-key-file=tls.crt --service-account-signing-key-file=tls.key
    --service-account-issuer=https://kubernetes.default.svc"""
API_CLIENTS = (
    """kube-controller-manager --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false
        --root-ca-file=tls.crt --flex-volume-plugin-dir=volume-plugins
        --pvclaimbinder-sync-period=2s""",
    "kube-scheduler --kubeconfig=kubeconfig --secure-port=0 --leader-elect=false",
    f"""kubelet --kubeconfig=kubeconfig --config=kubelet.yaml --node-ip={NODE_ADDRESS}
        --max-open-files={resource.getrlimit(resource.RLIMIT_NOFILE)[1]}""",
    "kube-proxy --config=kube-proxy.yaml",
    "coredns -conf Corefile",
)


def poll(condition):
    """`wait_until`, at a pace that suits a condition which starts programs."""
    return wait_until(lambda: condition() or time.sleep(1), PATIENCE)


def run(*command, input=None, check=True):
    done = subprocess.run(
        [*map(str, command)],
        input=input,
        cwd=FOLDER,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )
    assert done.returncode == 0 or not check, f"{command}: {done.stdout}{done.stderr}"
    return done


def kubectl(*arguments, **options):
    return run("kubectl", *arguments, **options)


def get(*arguments):
    return json.loads(kubectl("get", *arguments, "--output=json").stdout)


def apply(kind, name, **fields):
    manifest = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}} | fields
    kubectl("apply", "--filename=-", input=json.dumps(manifest))


def load_image(layout, tag, name):
    """Give the node an image from an OCI layout, as NAME:TAG."""
    script = 'tar -C "$0" -c . | ctr --namespace k8s.io images import --base-name "$1" -'
    run("bash", "-o", "pipefail", "-c", script, layout, name)
    assert f"{name}:{tag}" in run("ctr", "--namespace", "k8s.io", "images", "ls", "-q").stdout


class Cluster:
    """Its programs log to /var/log/NAME.log."""

    def __init__(self):
        assert os.environ.get("ENCLOSURE"), "run these tests with scripts/test-cluster"
        shutil.copytree(Path(__file__).with_name("node"), FOLDER)
        (FOLDER / "cni-plugins").symlink_to(os.environ["SANDKEEP_CNI_PLUGINS"])
        os.environ["KUBECONFIG"] = str(FOLDER / "kubeconfig")
        self._programs = {}
        self._volumes = 0

        # One certificate is the authority, the server's, and every client's.
        run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "2"),
            *("-subj", "/O=system:masters/CN=test", "-keyout", "tls.key", "-out", "tls.crt"),
            *("-addext", f"subjectAltName=IP:{NODE_ADDRESS}"),
        )
        self._start("etcd --data-dir=etcd --unsafe-no-fsync")
        self._start("containerd --config=containerd.toml")
        self._start(API_SERVER)
        self._wait_for("ctr", "version")
        self._load_pause_image()
        self._wait_for("kubectl", "get", "--raw=/readyz")
        for command in API_CLIENTS:
            self._start(command)
        self._wait_for("kubectl", "wait", "--for=condition=Ready", "node/node", "--timeout=20s")

    def _start(self, command):
        arguments = command.split()
        with Path(f"/var/log/{arguments[0]}.log").open("wb") as log:
            self._programs[arguments[0]] = subprocess.Popen(
                arguments, cwd=FOLDER, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def _wait_for(self, *command):
        def succeeds():
            for name, program in self._programs.items():
                assert program.poll() is None, Path(f"/var/log/{name}.log").read_text()[-3000:]
            return run(*command, check=False).returncode == 0

        poll(succeeds)

    @staticmethod
    def _load_pause_image():
        """The process that holds a pod's namespaces."""
        with tarfile.open(FOLDER / "pause.tar", "w") as layer:
            layer.add(shutil.which("catatonit"), "pause")
        run("umoci", "init", "--layout", "pause")
        run("umoci", "new", "--image", "pause:test")
        run("umoci", "raw", "add-layer", "--image", "pause:test", "pause.tar")
        run("umoci", "config", "--image", "pause:test", "--config.cmd=/pause", "--config.cmd=-P")
        load_image("pause", "test", "localhost/pause")

    def add_volume(self):
        """An empty volume for one claim, as a provisioner would make."""
        self._volumes += 1
        name = f"volume-{self._volumes}"
        spec = {
            "capacity": {"storage": "1Ti"},
            "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": str(FOLDER / name), "type": "DirectoryOrCreate"},
        }
        apply("PersistentVolume", name, spec=spec)

    def delete_claim(self, claim):
        """Start deleting a claim, and return the folder of its volume."""
        volume = get("pvc", claim)["spec"]["volumeName"]
        kubectl("delete", "pvc", claim, "--wait=false")
        return FOLDER / volume
