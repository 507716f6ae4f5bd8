"""A bad step costs only that step."""

import os
import signal
from pathlib import Path

import pytest
from driver import needs

TOOK_OVER = {"took_over": True, "lost": []}


def test_takes_over_with_the_state_before_the_step(kernel):
    kernel.ok("import random\nrandom.seed(1)\nkept = [11]\nsquares = (i * i for i in range(2, 9))")
    for square in ("4", "9"):
        standby = kernel.standby()
        kernel.crash("kept.append(12); next(squares); random.random()")
        assert standby.request("take_over") == TOOK_OVER
        kernel = standby
        assert kernel.run("kept").reply["names"] == ["kept", "squares"]
        assert kernel.ok("next(squares)") == square
    assert kernel.ok("kept, random.random() == random.Random(1).random()") == "([11], True)"
    step = kernel.run("import time; print('go'); time.sleep(99)", interrupt_on="go")
    assert step.outcome == "interrupted"


def test_takes_over_after_the_usual_libraries(kernel):
    kernel.ok("""
import matplotlib.pyplot as plt, numpy as np, pandas as pd, scipy.linalg
work = lambda: float(scipy.linalg.norm(np.ones((500, 500)) @ np.ones((500, 500))))
before = work()
pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}).groupby("b").sum().plot()
""")
    kernel.ok("%%bash\ntrue")
    standby = kernel.standby()
    kernel.crash()
    assert standby.request("take_over") == TOOK_OVER
    assert standby.ok("work() == before") == "True"
    assert len(standby.run("plt.plot([1]); plt.title('again')").reply["figures"]) == 1


def test_survives_signals_meant_for_python(kernel):
    kernel.ok("kept = 1")
    standby = kernel.standby()
    assert "python" not in Path(f"/proc/{standby.pid}/comm").read_text()
    assert os.getpgid(standby.pid) == standby.pid
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        standby.signal(number)
    assert standby.request("variables")["count"] == 1
    kernel.kill()
    assert standby.request("take_over") == TOOK_OVER
    assert standby.ok("import os\nos.system('kill -TERM $$')") == "15"


def test_files_go_on_at_their_offsets(kernel, sandbox):
    (sandbox.folder / "input").write_text("abcdef")
    kernel.ok("""
import os, tempfile
reader = open("input", "rb", buffering=0); reader.read(2)
log = open("log", "a"); log.write("one ")
nameless = tempfile.TemporaryFile(); nameless.write(b"x")
""")
    standby = kernel.standby()
    kernel.crash("reader.read(2); log.flush(); os.rename('log', 'moved')")
    assert standby.request("take_over") == TOOK_OVER
    standby.ok("log.write('two'); log.close(); nameless.write(b'y'); nameless.seek(0)")
    assert standby.ok("reader.read(), nameless.read()") == "(b'cdef', b'xy')"
    assert (sandbox.folder / "moved").read_text() == "one two"


def test_holds_no_lock_port_or_pipe(kernel):
    kernel.ok("""
import fcntl, os, socket
locked = open("lock", "w"); fcntl.flock(locked, fcntl.LOCK_EX)
server = socket.create_server(("127.0.0.1", 0)); address = server.getsockname()
reader, writer = os.pipe()
""")
    kernel.standby()
    code = """
locked.close(); fcntl.flock(open("lock"), fcntl.LOCK_EX | fcntl.LOCK_NB)
server.close(); socket.create_server(address)
os.close(writer); os.read(reader, 1)
"""
    assert kernel.ok(code) == "b''"


def test_reaps_standbys_but_not_the_users_children(kernel):
    kernel.ok("import subprocess\nchild = subprocess.Popen('exit 7', shell=True)")
    standby = kernel.standby()
    standby.kill()
    assert kernel.ok("child.wait()") == "7"
    assert not Path(f"/proc/{standby.pid}").exists()


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("threading.Thread(target=time.sleep, args=(99,)).start()", "threads"),
        ("held = subprocess.Popen('cat', stdin=subprocess.PIPE)", "child"),
        ("held = socket.socket()", "socket"),
        ("held = sqlite3.connect('db'); held.execute('create table t (a)')", "database"),
        pytest.param("import h5py; held = h5py.File('h5', 'w')", "database", marks=needs("h5py")),
    ],
)
def test_refuses_to_take_over_but_saves(kernel, sandbox, code, reason):
    kernel.ok(f"import socket, sqlite3, subprocess, threading, time\nkept = 11\n{code}")
    standby = kernel.standby()
    kernel.crash()
    reply = standby.request("take_over")
    assert reply["took_over"] is False
    assert reason in reply["reason"]
    fresh, lost = sandbox.revive(standby)
    assert fresh.ok("kept") == "11"
    assert list(lost) == (["held"] if "held" in code else [])


def test_forks_and_saves_while_other_threads_compute(kernel):
    kernel.ok("""
import threading, numpy as np
many = list(range(50_000))
def multiply():
    while True: np.ones((300, 300)) @ np.ones((300, 300))
def spin():
    while True: pass
threading.Thread(target=multiply).start(); threading.Thread(target=spin).start()
""")
    for _ in range(3):
        standby = kernel.standby()
        assert sorted(standby.save()[1]["names"]) == ["many", "multiply", "spin"]
        standby.kill()
