"""The limits on what an operator sets up that no feature's own tests reach."""

import shutil

import pytest
from boundaries import KIB, assert_limit, complaint
from keeping import MIB, ok


def test_names_and_labels_of_accounts(server):
    def create(*arguments):
        return complaint(server.cli("token", "create", *arguments, check=False))

    assert_limit(lambda size: create("a" * size), 300, "1 to 300")
    assert_limit(lambda size: create("ana", "--label", "l" * size), 200, "200 bytes")


@pytest.fixture
def load(server, tmp_path):
    """Returns what is said against a configuration."""

    def attempt(text):
        (tmp_path / "config.toml").write_text(text)
        return complaint(server.cli("--config", tmp_path / "config.toml", "stdio", check=False))

    return attempt


def test_the_configuration(load):
    assert_limit(lambda size: load("#" * size), 4 * MIB, "limit of 4 MiB")
    for setting in "setup = '{}'", "variables = {{ V = '{}' }}":
        text = "[environments.default]\n" + setting
        assert_limit(lambda size, text=text: load(text.format("x" * size)), 64 * KIB, "64 KiB")


def test_a_secret(make_server, tmp_path):
    file = tmp_path / "secret"
    config = f'[environments.default]\nsecrets = {{ KEY = {{ file = "{file}" }} }}'
    client = make_server(config).client()

    def attempt(size):
        file.write_text("s" * size)
        result = client.call("bash", sandbox_id="new", command="echo ${#KEY}")
        return None if not result.is_error and ok(result) == str(size) else result.text

    assert_limit(attempt, 64 * KIB, "limit of 64 KiB")
    assert (attempt(4), "4 characters" in attempt(3)) == (None, True)


def write_files(folder, sizes):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    header = f"---\nname: {folder.name}\ndescription: x\n---\n"
    (folder / "SKILL.md").write_text(header.ljust(100))
    for number, size in enumerate(sizes):
        (folder / str(number)).write_bytes(bytes(size))


def test_skills(make_server, tmp_path):
    server = make_server(f'skills_dir = "{tmp_path}"')
    client = server.client()

    def left_out(name):
        listed = client.request("resources/list")["resources"]
        return None if any(f"//{name}/" in each["uri"] for each in listed) else "left out"

    def attempt(sizes):
        write_files(tmp_path / "a", sizes)
        return left_out("a")

    assert_limit(lambda size: attempt([size]), 4 * MIB, "left out")
    assert_limit(lambda count: attempt([0] * (count - 1)), 512, "left out")
    assert_limit(
        lambda size: attempt([4 * MIB] * 3 + [size - 12 * MIB - 100]), 16 * MIB, "left out"
    )

    def with_neighbours(size):
        for name in "bc":
            write_files(tmp_path / name, [4 * MIB] * 3)
        write_files(tmp_path / "d", [4 * MIB, size - 28 * MIB - 400])
        return attempt([]) or left_out("d")

    assert_limit(with_neighbours, 32 * MIB, "left out")
    for name in "bcd":
        shutil.rmtree(tmp_path / name)

    def with_entries(count):
        for number in range(count - 1):
            (tmp_path / f"loose-{number}").touch()
        return attempt([])

    assert_limit(with_entries, 256, "left out")


def test_a_recipe(server, tmp_path):
    """The unknown key stops the build of a recipe that is within the limit."""

    def attempt(size):
        (tmp_path / "lab.toml").write_text("unknown = 1\n".ljust(size, "#"))
        done = server.cli("image", "build", tmp_path / "lab.toml", check=False)
        return None if "unknown key" in done.stderr else done.stderr

    assert_limit(attempt, 64 * KIB, "limit of 64 KiB")
