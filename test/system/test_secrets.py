"""Secrets reach steps, and nothing that is shown or stored."""

import pytest

TOKEN = "tk-7f3a9\\c1d-private"
LINES = ("-----BEGIN KEY-----", "bGluZSBvbmUgb2YgdGhlIGtleQ", "bGluZSB0d28gb2YgaXQ")


@pytest.fixture
def key_file(tmp_path):
    path = tmp_path / "key"
    path.write_text("\n".join(LINES) + "\n")
    return path


@pytest.fixture
def server(make_server, key_file):
    return make_server(
        f"""exact_hibernation = true
        [environments.default]
        secrets = {{ TOKEN = {{ env = "HOST_TOKEN" }}, KEY = {{ file = "{key_file}" }} }}
        setup = '''echo "using $TOKEN"
        printf 'export HEADER=%q\\n' "Bearer $TOKEN" >> $SANDKEEP_ENV'''
        """,
        env={"HOST_TOKEN": TOKEN},
    )


def assert_clean(text):
    for part in (TOKEN[:8], TOKEN[-10:], *LINES[1:]):
        assert part not in text


def assert_nothing_stored(server):
    files = [path for path in server.state.rglob("*") if path.is_file()]
    assert any(path.name.startswith("snapshot-") for path in files)
    for path in files:
        assert_clean(path.read_bytes().decode("latin-1"))


def test_secrets_are_variables_and_are_masked(server, client):
    box = client.sandbox()
    lengths = f"{len(TOKEN)} {len(' '.join(LINES))} {len(TOKEN) + 7}"
    assert box.bash("echo ${#TOKEN} ${#KEY} ${#HEADER} $HOST_TOKEN").output == lengths
    assert box.python("import os; os.environ['TOKEN']").output == "'[secret TOKEN]'"
    in_pieces = 'printf "${TOKEN:0:3}"; sleep 0.1; printf %s "${TOKEN:3}" tk-'
    assert box.bash(in_pieces).output == "[secret TOKEN]tk-"

    long = box.python("for _ in range(9000): print(os.environ['TOKEN'], end='')")
    box.bash('echo "$KEY" > key; sh -c "sleep 60; : a long command line with $TOKEN in it" &')
    for result in (
        long,
        box.bash(f"head -c 500 {long.meta['output_path']}"),
        box.bash("env; echo $KEY"),
        box.python("raise ValueError(os.environ['HEADER'])"),
        box.call("read_file", path="key", offset=2, limit=1),
        box.call("status", step=box.bash(f"echo '{TOKEN}'").meta["step"]),
    ):
        assert "[secret " in result.text
        assert_clean(result.text)
    status = box.call("status").text
    assert "Secrets, as variables: KEY, TOKEN" in status
    assert "using [secret TOKEN]" in status
    assert_clean(status + server.cli("show", box.id, "--json").stdout)


def test_no_secret_is_stored_and_variables_keep_theirs(server, client, key_file):
    box = client.sandbox()
    box.bash('export COPY="x$TOKEN" OF_KEY="$KEY"')
    made = box.python(
        f"""import os, numpy
held = {{"auth": os.environ["HEADER"], "key": os.environ["KEY"], "typed": r"{TOKEN}"}}
large = numpy.frombuffer(bytes(5 << 20) + os.environb[b"TOKEN"], "u1").copy()
class Stubborn:
    def __reduce__(self): raise ValueError(os.environ["TOKEN"])
stubborn = Stubborn()"""
    )
    assert made.output == ""
    assert_clean(server.cli("hibernate", box.id).stdout)
    assert_nothing_stored(server)

    key_file.write_text("a changed key")
    intact = (
        "print(held['typed'] == held['auth'][7:] == os.environ['TOKEN'] == bytes(large[5 << 20:])"
        ".decode(), len(held['key']), len(os.environ['KEY']))"
    )
    expected = f"True {len(' '.join(LINES))} 13"
    assert box.python(intact).text.startswith(expected)
    assert box.bash('[[ $COPY == "x$TOKEN" ]] && echo ${#OF_KEY}').output == "13"
    assert client.sandbox(fork_of=box.id).python(intact).text.startswith(expected)
    server.cli("stop")
    assert_nothing_stored(server)


def test_a_missing_secret_is_named(server, client, key_file):
    box = client.sandbox()
    box.python("import os; kept, key = 11, os.environ['KEY']")
    box.bash('export COPY="x$KEY"')
    server.cli("hibernate", box.id)
    key_file.unlink()

    refused = client.call("run_script", sandbox_id="new", code="1")
    assert refused.is_error
    assert "The secret KEY is missing" in refused.text
    assert str(key_file) in refused.text
    assert len(server.json("ls")) == 1

    woken = box.python("print(kept)")
    assert woken.output.startswith("11")
    assert "The secret KEY is missing" in woken.text
    assert box.python("print(key)").output == "[former secret]"

    assert box.bash("cd /tmp; echo [$COPY]").output == "[]"
    server.cli("hibernate", box.id)
    key_file.write_text("back again")
    assert box.bash("echo $COPY").output.startswith("x[secret KEY]")


@pytest.mark.parametrize(
    ("saved", "outcome"),
    [
        (b"\xef\xbb\xbfpassword\r\n", "8"),
        ("password".encode("utf-16"), "UTF-8"),
        (b"\n", "is empty"),
        (b"no", "too few"),
    ],
)
def test_secret_files_as_people_save_them(server, client, key_file, saved, outcome):
    key_file.write_bytes(saved)
    result = client.call("bash", sandbox_id="new", command="echo ${#KEY}")
    assert outcome in result.text.splitlines()[0]
    assert result.is_error == (outcome != "8")


def test_a_snapshot_that_is_being_written_has_no_secret(server, client):
    box = client.sandbox()
    # The largest is saved last, and looks at the draft. A fork writes the long list.
    made = box.python("""import glob, os
text = ("." * 1000 + os.environ["TOKEN"]) * 5000
rows = [f"{n} {os.environ['TOKEN']}" for n in range(200_000)]
class Spy(bytes):
    def __reduce__(self):
        draft = open(*glob.glob("/.sandkeep/drafts/snapshot-*"), "rb").read()
        return tuple, ([len(draft) > 8e6, os.environb[b"TOKEN"] in draft],)
spy = Spy(50 << 20)""")
    assert made.output == ""
    server.cli("hibernate", box.id)
    assert_nothing_stored(server)
    whole = "text.count(os.environ['TOKEN']), ''.join(rows).count(os.environ['TOKEN'])"
    assert box.python(f"spy, {whole}").text.startswith("((True, False), 5000, 200000)")
