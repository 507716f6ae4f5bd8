"""Images, in a folder of the tests' own. Its default image is a small imported one."""

import contextlib
import functools
import http.server
import json
import shutil
import signal
import subprocess
import tarfile
import threading
import zipfile
from pathlib import Path

import oci
import pytest
from harness import BINARY, PATIENCE, Server, wait_until

TOOLS = ["bash", "dash", "coreutils", "grep", "sed", "findutils", "diffutils", "mawk", "libc-bin"]
DEBIAN = [*TOOLS, "apt", "dpkg", "debian-archive-keyring", "git", "python3-pip", "python3-ipython"]


class Index(http.server.SimpleHTTPRequestHandler):
    """A Python index. A request for the package `stall` waits until the tests end."""

    stalled = threading.Semaphore(0)
    over = threading.Event()

    def do_GET(self):
        if "stall" in self.path:
            self.stalled.release()
            self.over.wait(PATIENCE)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


def image(server, *arguments, status=0):
    """Runs an image command, which may take far longer than any other on a busy machine."""
    command = [BINARY, "image", *arguments]
    done = subprocess.run(
        command, env=server.env, capture_output=True, text=True, timeout=20 * PATIENCE, check=False
    )
    assert done.returncode == status, done
    return done


def write_wheel(folder, name, version):
    (folder / name).mkdir(exist_ok=True)
    notes = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version}")
        wheel.writestr(
            f"{notes}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(f"{notes}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{notes}/RECORD", "")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("index")
    for name, version in [("assay", 1), ("assay", 2), ("wheel", 99)]:
        write_wheel(folder, name, version)
    handler = functools.partial(Index, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as listener:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{listener.server_port}"
        Index.over.set()
        listener.shutdown()


@pytest.fixture(scope="module")
def machine_build():
    """The folder of this machine's default image, which the tests only read."""
    with contextlib.closing(Server()) as server:
        findings = server.json("doctor")["findings"]
    return Path(next(found["detail"] for found in findings if found["subject"] == "image"))


@pytest.fixture(scope="module")
def server(index, machine_build):
    config = 'images_dir = "images"\n[environments.lab]\nimage = "lab"'
    env = {"PIP_INDEX_URL": f"http://ana:hunter2@{index}/", "PIP_EXTRA_INDEX_URL": " "}
    with contextlib.closing(Server(config, env=env)) as server:
        layers = [
            oci.debian_layer(machine_build / "rootfs", DEBIAN),
            oci.layer(("opt/lab/bin/greet", "#!/bin/sh\necho hello from $LAB"), ("opt/old", "")),
            oci.layer(("opt/.wh.old", "")),
        ]
        variables = ["PATH=/opt/lab/bin", "LAB=the lab", "PIP_FIND_LINKS=http://127.0.0.1:1/"]
        source = oci.write_layout(server.folder / "source", layers, variables)
        server.import_report = image(server, "import", source, "--name", "default").stderr
        yield server


@pytest.fixture(scope="module")
def shell_layer(machine_build):
    return oci.debian_layer(machine_build / "rootfs", ["dash", "coreutils"])


def recipe(server, text, name="lab"):
    path = server.folder / f"{name}.toml"
    path.write_text(text)
    return path


def builds(server, name):
    return [build for build in server.json("image", "ls") if build["name"] == name]


def contents(server):
    """What the images folder holds, drafts included."""
    images = server.folder / "images"
    return {*images.glob("[!.]*"), *images.glob(".drafts/*")}


def refusal(server, *arguments):
    """The error of an image command that must fail and change nothing."""
    before = contents(server)
    done = image(server, *arguments, status=1)
    assert contents(server) == before
    return done.stderr


def test_an_import_gains_what_the_kernel_needs_and_keeps_its_variables(server, box):
    assert "Adding what it lacks: cloudpickle" in server.import_report
    assert box.python("import cloudpickle; x = 6 * 7; x").output == "42"
    assert box.bash("greet; ls /opt").output == "hello from the lab\nlab"


def test_package_hosts_are_those_that_the_image_is_set_to(server, index, machine_build):
    sources = (machine_build / "rootfs/etc/apt/sources.list").read_text().split()
    mirrors = {word.split("/")[2] for word in sources if "://" in word}
    assert set(builds(server, "default")[0]["package_hosts"]) == {index, *mirrors}
    assert "127.0.0.1:1, which is private" in server.import_report
    assert (server.folder / "images/default/rootfs/etc/pip.conf").read_text().count(index) == 1


def test_no_credentials_reach_an_image(server):
    build = server.folder / "images/default"
    for file in ("image.json", "rootfs/etc/pip.conf"):
        assert "hunter2" not in (build / file).read_text()


def test_a_recipe_is_built_updated_and_removed(server, client, make_server):
    first = recipe(server, 'apt = ["hello"]\npip = ["assay==1", "wheel==99"]')
    image(server, "build", first)
    old = client.sandbox(environment="lab")
    assert old.bash("hello").output == "Hello, world!"
    assert old.python("import wheel; wheel.VERSION").output == "99"  # It overrides Debian's.
    assert not (server.folder / "images/default/rootfs/usr/bin/hello").exists()

    image(server, "build", first, "--if-missing")
    assert len(builds(server, "lab")) == 1
    image(server, "build", recipe(server, 'pip = ["assay"]', "next"), "--name", "lab")
    server.cli("hibernate", old.id)
    assert old.python("import assay; assay.VERSION").output == "1"

    neighbour = make_server(
        f'images_dir = "{server.folder}/images"\n[environments.default]\nimage = "lab"'
    )
    new = neighbour.client().sandbox()
    assert new.python("import assay; assay.VERSION").output == "2"
    superseded, current = sorted(builds(server, "lab"), key=lambda build: build["current"])
    assert (superseded["sandboxes"], current["sandboxes"]) == (1, 1)
    assert current["build"] in image(server, "ls").stdout

    assert old.id in refusal(server, "rm", superseded["build"])
    neighbour.cli("end", new.id)  # It can still be restored.
    error = refusal(server, "rm", current["build"])
    assert new.id in error and str(neighbour.state) in error
    assert "in use" in refusal(server, "rm", "lab")
    assert "No superseded build" in image(server, "rm", "--superseded").stdout


def test_builds_are_removed_once_nothing_uses_them(server, make_server):
    empty = recipe(server, "", "spare")
    image(server, "build", empty)
    user = make_server(
        f'images_dir = "{server.folder}/images"\ngrace = "1ms"\n'
        '[environments.default]\nimage = "spare"'
    )
    user.cli("end", user.client().sandbox().id)
    wait_until(lambda: builds(server, "spare")[0]["sandboxes"] == 0)

    # A build from before there were descriptions counts as missing.
    (server.folder / "images/spare/image.json").unlink()
    image(server, "build", empty, "--if-missing")
    assert len(builds(server, "spare")) == 2
    image(server, "rm", "--superseded")
    assert [build["current"] for build in builds(server, "spare")] == [True]
    image(server, "rm", "spare")
    assert not [path for path in contents(server) if "spare" in path.name]
    assert "there is no image spare" in refusal(server, "rm", "spare")


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('\nnpm = ["left-pad"]', "line 2: npm: unknown key"),
        ('apt = "jq"', "line 1: apt: must be a list"),
        ("apt = [", "line 1"),
        ('apt = ["-oDebug=1"]', "`-oDebug=1` is not a package"),
        ('apt = ["git-"]', "`git-` is not a package"),
        ('pip = ["--user"]', "`--user` is not a package"),
        ('conda = ["other::samtools"]', "from conda-forge"),
        ("#" * 70_000, "over the limit of 64 KiB"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_recipe_is_refused(server, text, error):
    assert error in refusal(server, "build", recipe(server, text, "bad"))


def test_bad_arguments_are_refused(server, monkeypatch, tmp_path):
    assert "ships with sandkeep: multiomics" in refusal(server, "build", "nonesuch")
    assert "cannot name an image" in refusal(server, "build", "--name", "../up")
    assert "no file or folder ./absent" in refusal(server, "import", "./absent")
    assert "skopeo failed" in refusal(server, "import", recipe(server, "no image", "text"))
    assert "--superseded" in refusal(server, "rm")
    for program in ("newuidmap", "newgidmap"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setitem(server.env, "PATH", str(tmp_path))
    assert "micromamba is missing" in refusal(server, "build", "multiomics")


def test_a_failed_build_says_why_and_leaves_nothing(server):
    error = refusal(server, "build", recipe(server, 'pip = ["absent"]', "failing"))
    assert "pip failed" in error and "absent" in error


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_an_interrupted_build_leaves_nothing(server, ending):
    before = contents(server)
    command = [BINARY, "image", "build", recipe(server, 'pip = ["stall"]', "stalled")]
    heeding_interrupts = ["env", "--default-signal=INT", *command]
    with subprocess.Popen(heeding_interrupts, env=server.env, stderr=subprocess.PIPE) as build:
        assert Index.stalled.acquire(timeout=PATIENCE)
        image(server, "rm", "--superseded")
        assert len(contents(server) - before) == 1  # A draft in work is not swept.
        build.send_signal(ending)
        build.wait(PATIENCE)
    assert not builds(server, "stalled")
    if ending == signal.SIGKILL:
        image(server, "rm", "--superseded")
    assert contents(server) == before


@pytest.mark.parametrize("kind", ["oci-archive", "docker-archive"])
def test_an_import_says_what_is_missing(server, shell_layer, tmp_path, kind):
    layout = oci.write_layout(tmp_path / "layout", [shell_layer])
    archive = tmp_path / "bare.tar"
    subprocess.run(["skopeo", "copy", "-q", f"oci:{layout}", f"{kind}:{archive}"], check=True)
    assert "could not add:\nbash\ngit\npython3\n" in refusal(server, "import", archive)


def test_an_import_refuses_an_old_python_or_no_shell(server, shell_layer, tmp_path):
    python = ("usr/bin/python3", '#!/bin/sh\n[ "$1" = --version ] && echo Python 3.9.2')
    old = oci.write_layout(tmp_path / "old", [shell_layer, oci.layer(python)])
    assert "Python 3.11 or later (it has Python 3.9.2)" in refusal(server, "import", old)
    empty = oci.write_layout(tmp_path / "empty", [oci.layer(("data", ""))])
    assert "lacks a /bin/sh" in refusal(server, "import", empty)


def test_an_import_is_confined_to_its_folder(server, shell_layer, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir(mode=0o777)
    report = f"#!/bin/sh\n: >{outside}/ran\ncat /proc/self/uid_map; ls /sys/class/net; exit 1"
    extras = oci.layer(
        oci.entry(str(outside)[1:], type=tarfile.DIRTYPE),
        oci.entry("usr/local", type=tarfile.SYMTYPE, linkname=str(outside)),
        ("usr/local/unpacked", ""),
        ("usr/sbin/update-ca-certificates", report),
    )
    source = oci.write_layout(tmp_path / "layout", [shell_layer, extras])
    *_, id_map, interfaces = refusal(server, "import", source).splitlines()
    assert id_map.split()[1] != "0" and interfaces == "lo"
    assert not list(outside.iterdir())


@pytest.fixture
def on_the_default(make_server, machine_build):
    """A server whose own images folder starts with this machine's default image."""
    server = make_server('images_dir = "images"\n[environments.default]\nimage = "lab"')
    build = server.folder / "images" / machine_build.name
    build.mkdir(parents=True)
    (build / "rootfs").symlink_to(machine_build / "rootfs")
    shutil.copy(machine_build / "image.json", build)
    (build.parent / "default").symlink_to(build.name)
    return server


def build_slowly(server, source):
    image(server, "build", source, "--name", "lab")
    return server.client().sandbox()


def finished(box, result):
    return (box.wait_for_step(result.meta["step"]) if result.status == "running" else result).text


def test_the_default_image_trusts_the_hosts_authorities(machine_build):
    bundle = (machine_build / "rootfs/etc/ssl/certs/ca-certificates.crt").read_text()
    for authority in Path("/usr/local/share/ca-certificates").rglob("*.crt"):
        assert authority.read_text().strip() in bundle
    variables = json.loads((machine_build / "image.json").read_text())["environment"]
    assert "REQUESTS_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt" in variables


@pytest.mark.slow
def test_the_kernel_runs_on_a_recipes_conda_python(on_the_default):
    box = build_slowly(on_the_default, recipe(on_the_default, 'conda = ["python=3.11"]'))
    facts = box.python("import sys, pandas; kept = 7; sys.prefix, sys.version_info[:2]")
    assert facts.output == "('/opt/conda', (3, 11))"
    assert "Transaction finished" in finished(box, box.bash("conda install toolz 2>&1 | tail"))
    on_the_default.cli("hibernate", box.id)
    assert box.python("import toolz; kept").output == "7"


@pytest.mark.slow
def test_the_multiomics_recipe(on_the_default):
    box = build_slowly(on_the_default, "multiomics")
    modules = "anndata, duckdb, leidenalg, polars, pyarrow, scanpy, spatialdata, squidpy"
    assert "42" in finished(box, box.python(f"import {modules}, tifffile, zarr; 6 * 7"))


@pytest.mark.slow
def test_an_import_with_no_python_gains_one(on_the_default, tmp_path):
    layout = tmp_path / "minimal.tar"
    sources = on_the_default.folder / "images/default/rootfs/etc/apt/sources.list"
    checks = subprocess.check_output(
        ["apt-config", "dump", "Acquire::Check-Valid-Until"], text=True
    )
    options = ["--quiet", "--variant=apt", *(f"--aptopt={line}" for line in checks.splitlines())]
    subprocess.run(["mmdebstrap", *options, "trixie", layout, sources], check=True)
    source = oci.write_layout(tmp_path / "lab", [layout.read_bytes()])
    image(on_the_default, "import", source)
    assert on_the_default.client().sandbox().python("6 * 7").output == "42"
