import contextlib

import pytest

pytest.register_assert_rewrite("harness", "cluster", "release")

import server_image  # noqa: E402
from release import ACCOUNT, Release  # noqa: E402
from s3_server import KEY_ID, SECRET, S3Server  # noqa: E402

from cluster import FOLDER, NODE_ADDRESS, Cluster, kubectl  # noqa: E402

CONFIG = f"""
inline_wait = "10s"
link_lifetime = "2h"
spares = false

[backup]
interval = "1s"
lease = "10s"

[[runs]]
path = "/data"
accounts = ["{ACCOUNT}"]

[environments.open]
network = "full"
"""


@pytest.fixture(scope="session")
def cluster():
    started = Cluster()
    server_image.load_built()
    return started


@pytest.fixture(scope="session")
def s3(cluster):
    with contextlib.closing(S3Server(FOLDER / "s3", NODE_ADDRESS)) as server:
        yield server


@pytest.fixture(scope="session")
def release(cluster, s3):
    """Three replicas with 3 GiB each, a bucket, and the run `plate`."""
    table = FOLDER / "runs/plate/wells.csv"
    table.parent.mkdir(parents=True)
    table.write_text("well,signal\n" + "".join(f"{well},{well * 2}\n" for well in range(1000)))
    keys = (f"--from-literal=access-key-id={KEY_ID}", f"--from-literal=secret-access-key={SECRET}")
    kubectl("create", "secret", "generic", "bucket", *keys)
    for _ in range(3):
        cluster.add_volume()
    return Release(
        image={"repository": server_image.NAME, "pullPolicy": "Never"},
        replicas=3,
        accounts=[ACCOUNT],
        config=CONFIG,
        backup={"url": "s3://lab/copies", "endpoint": s3.endpoint, "credentialsSecret": "bucket"},
        resources={"requests": {"cpu": "100m"}, "limits": {"memory": "3Gi"}},
        stopping={"drainSeconds": 2},
        minReadySeconds=1,
        volumes=[{"name": "runs", "hostPath": {"path": str(FOLDER / "runs")}}],
        volumeMounts=[{"name": "runs", "mountPath": "/data", "readOnly": True}],
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """The cluster goes with the test run, so a failure takes along what explains it."""
    report = (yield).get_result()
    if not report.failed or not FOLDER.exists():
        return
    logs = ("logs", "--selector=app.kubernetes.io/name=sandkeep", "--prefix", "--tail=20")
    for command in ("get", "pods"), ("events", "--types=Warning"), logs:
        report.sections.append((f"kubectl {command[0]}", kubectl(*command, check=False).stdout))
