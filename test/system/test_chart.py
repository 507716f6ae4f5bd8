"""What the Helm chart renders. scripts/test-cluster installs it on a real cluster."""

import base64
import contextlib
import json
import os
import re
import subprocess
import tomllib

import pytest
import yaml
from harness import BINARY, PATIENCE, REPOSITORY
from s3_server import free_ports
from serving import Site

pytestmark = pytest.mark.skipif(
    "SANDKEEP_HELM" not in os.environ, reason="SANDKEEP_HELM is not set"
)

CHART = REPOSITORY / "deploy/chart"
OWN_CONFIG = """
max_sandboxes = 7
[http]
allowed_hosts = ["lab.example"]
[accounts.ana]
tools = ["status"]
[profiles."a \\"{{ small }}\\" one"]
cpu_limit = 1.5
"""


def helm(*arguments, **values):
    return subprocess.run(
        [os.environ["SANDKEEP_HELM"], *arguments, CHART, "--values=-"],
        input=json.dumps({"image": {"repository": "registry.example/sandkeep"}} | values),
        env={"HOME": "/nonexistent"},
        capture_output=True,
        text=True,
        timeout=PATIENCE,
        check=False,
    )


class Rendered(dict):
    """The objects, by kind and name."""

    def __init__(self, **values):
        done = helm("template", "sandkeep", **values)
        assert done.returncode == 0, done.stderr
        for each in yaml.safe_load_all(done.stdout):
            self[each["kind"], each["metadata"]["name"]] = each
        self.config = self["ConfigMap", "sandkeep"]["data"]["config.toml"]
        self.pod = self["StatefulSet", "sandkeep"]["spec"]["template"]
        (self.container,) = self.pod["spec"]["containers"]


def test_the_chart_is_clean_and_of_this_release():
    linted = helm("lint", "--strict")
    assert linted.returncode == 0, linted.stdout
    version = subprocess.check_output([BINARY, "--version"], text=True).split()[-1]
    assert Rendered().container["image"] == f"registry.example/sandkeep:{version}"


def test_the_server_runs_on_the_rendered_configuration_and_secret(make_server):
    chart = Rendered(replicas=1, accounts=["ana"], config=OWN_CONFIG)
    server = make_server()
    for name, value in chart["Secret", "sandkeep"]["data"].items():
        (server.folder / name).write_bytes(base64.b64decode(value))
    # Only places change, to ones that are this test's.
    config = re.sub(r'"[^"]*:8421"', f'"127.0.0.1:{free_ports(1)[0]}"', chart.config)
    config = config.replace("/run/secrets/sandkeep/", "")
    server.configure(config.replace("[cluster]", "[cluster]\nreplica = 0"))
    with contextlib.closing(Site(server)) as site:
        client = site.client((server.folder / "token-ana").read_text())
        assert [tool["name"] for tool in client.request("tools/list")["tools"]] == ["status"]
        for host, status in ("lab.example", 200), ("sandkeep.default.svc", 200), ("other", 403):
            assert site.request("GET", "/readyz", headers={"Host": host}).status == status
    assert tomllib.loads(chart.config)["profiles"] == tomllib.loads(OWN_CONFIG)["profiles"]


def test_the_program_takes_every_key_and_option(tmp_path):
    bucket = {"url": "s3://lab/a", "endpoint": "https://s3.example", "region": "eu-west-1"}
    chart = Rendered(
        closed=[2, 5],
        ipv6=True,
        publicUrl="https://sandkeep.example",
        backup=bucket | {"credentialsSecret": "bucket"},
    )
    config = tmp_path / "config.toml"
    config.write_text(chart.config.replace("[cluster]", "[cluster]\nreplica = 2"))
    subprocess.run([BINARY, "connect", "--config", config], check=True, capture_output=True)
    usage = subprocess.check_output([BINARY, "serve", "--help"], text=True)
    assert all(option.partition("=")[0] in usage for option in chart.container["args"])
    mounted = tuple(mount["mountPath"] for mount in chart.container["volumeMounts"])
    assert all(file.startswith(mounted) for file in re.findall(r'file = "(.*)"', chart.config))


def test_a_pod_has_no_rights_in_the_cluster_and_its_own_peers():
    chart = Rendered(existingSecret="ours")
    assert not [kind for kind, _ in chart if "Role" in kind or kind == "Secret"]
    assert chart.pod["spec"]["automountServiceAccountToken"] is False
    peers, _ = chart["NetworkPolicy", "sandkeep"]["spec"]["ingress"]
    assert peers["ports"] == [{"port": 8421}]
    assert peers["from"] == [{"podSelector": {"matchLabels": chart.pod["metadata"]["labels"]}}]


def test_only_what_the_daemon_cannot_follow_restarts_it():
    plain = Rendered().pod
    assert Rendered(replicas=4, closed=[0], config='retention = "9d"').pod == plain
    assert Rendered(publicUrl="https://sandkeep.example").pod != plain


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {}}, "set image.repository"),
        ({"replicas": 0}, "replicas"),
        ({"replica": 3}, "replica"),
        ({"resources": {"limits": {"memory": None}}}, "memory"),
        ({"config": "retention = "}, "config is not TOML"),
        ({"config": 'state_dir = "/tmp"'}, "config cannot set state_dir"),
        ({"backup": {"endpoint": "https://s3.example"}}, "backup.url"),
    ],
)
def test_bad_values_are_refused_by_name(values, complaint):
    done = helm("template", "sandkeep", **values)
    assert (done.returncode, complaint in done.stderr) == (1, True), done.stderr
