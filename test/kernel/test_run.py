"""Steps behave as notebook cells."""

from pathlib import Path

import pytest
from driver import wait_until


def test_shows_the_last_expression_only(kernel):
    assert kernel.run("x = 20\nx\nx + 22").output == "42\n"
    assert kernel.ok("list(range(99))") == str(list(range(99)))
    assert kernel.run("x;").output == ""
    assert kernel.run("").outcome == "ok"


def test_names_are_sent_when_they_change(kernel):
    assert kernel.run("import os\na = 1\n!true").reply["names"] == ["a"]
    assert "names" not in kernel.run("a = 2").reply
    assert kernel.run("del a").reply["names"] == []
    assert kernel.run("globals()['\\udc80'] = In = 1").reply["names"] == ["In", "?"]


def test_all_writers_keep_their_order(kernel):
    code = """
import ctypes, os, sys
print(1); os.write(1, b"2\\n"); os.system("echo 3"); ctypes.CDLL(None).puts(b"4")
print(5, file=sys.stderr)
!echo 6
print(7, end="")
"""
    assert kernel.ok(code).split() == list("1234567")


def test_magics_and_await(kernel):
    assert kernel.ok("word = 'hi'\n!echo {word} $word") == "hi hi"
    assert kernel.ok("lines = !echo a\nlines") == "['a']"
    assert kernel.ok("%%bash\necho $((6 * 7))") == "42"
    assert kernel.run("%%bash\nexit 3").outcome == "error"
    assert "Wall time" in kernel.ok("%time y = 1")
    assert kernel.ok("%%capture held\nprint(1)") == ""
    assert "\x1b" not in kernel.ok("len?")
    assert kernel.ok("import asyncio\nawait asyncio.sleep(0, 'done')") == "'done'"
    assert kernel.ok("asyncio.run(asyncio.sleep(0, 5))") == "5"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("input()", "Nobody can answer input()"),
        ("import sys; sys.exit(3)", "SystemExit: 3"),
        ("exit()", "variables are kept"),
        ("def f(:", "SyntaxError"),
        ("if 1:\nx", "IndentationError"),
        ("return 1", "'return' outside function"),
        ("%nonsense", "UsageError"),
        ("%time 1 / 0", "ZeroDivisionError"),
        ("def f(): f()\nf()", "RecursionError"),
        ("raise ValueError('\\udc80')", "ValueError: \\udc80"),
        ("import sys; sys.stdout.close(); sys.stderr.close(); 1 / 0", "ZeroDivisionError"),
    ],
)
def test_errors_are_clear_and_keep_variables(kernel, code, message):
    kernel.ok("kept = 11")
    step = kernel.run(code)
    assert step.outcome == "error"
    assert message in step.output
    assert len(step.output.splitlines()) < 15
    assert not any(noise in step.output for noise in ("sandkeep_kernel", "IPython", "\x1b"))
    assert kernel.ok("kept") == "11"


def test_traceback_cites_steps(kernel):
    kernel.ok("def f():\n    return 1 / 0")
    assert kernel.run("f()").output == (
        "Traceback (most recent call last):\n"
        '  File "<step 2>", line 1, in <module>\n'
        "    f()\n"
        '  File "<step 1>", line 2, in f\n'
        "    return 1 / 0\n"
        "ZeroDivisionError: division by zero\n"
    )


def test_pandas_reads_well(kernel):
    table = kernel.ok("import pandas as pd\ndf = pd.DataFrame([range(25)]).add_prefix('col')\ndf")
    assert "col12" in table
    assert len(kernel.run("df['absent']").output.splitlines()) < 16


def test_results_and_tracebacks_keep_nothing_alive(kernel):
    kernel.ok("import weakref\nclass Big: pass\nbig = Big()\nalive = weakref.ref(big)\nbig")
    kernel.run("(lambda held: 1 / 0)(big)")
    assert kernel.ok("del big\nalive() is None") == "True"


@pytest.mark.parametrize(("ending", "status"), [("pass", 0), ("sys.exit(4)", 4), ("1 / 0", 1)])
def test_forked_child_exits_without_answering(kernel, ending, status):
    kernel.ok(
        f"import os, sys\npid = os.fork()\nif pid: result = os.waitpid(pid, 0)\nelse: {ending}"
    )
    assert kernel.ok("os.waitstatus_to_exitcode(result[1])") == str(status)


def test_working_directory_is_importable_but_shadows_no_standard_module(sandbox):
    for name in ("json", "random", "pickle", "subprocess"):
        (sandbox.folder / f"{name}.py").write_text("raise RuntimeError")
    kernel = sandbox.start()
    assert kernel.run("import later").outcome == "error"
    (sandbox.folder / "later.py").write_text("value = 3")
    assert kernel.ok("import later, sys\nlater.value") == "3"
    assert kernel.ok("[entry for entry in sys.path if 'guest' in entry]") == "[]"
    assert kernel.save()[1]["unsaved"] == []


def test_start_imports_nothing_heavy(kernel):
    heavy = {"numpy", "pandas", "matplotlib", "jedi", "prompt_toolkit"}
    assert kernel.ok(f"import sys\n{heavy} & set(sys.modules)") == "set()"
    assert kernel.ok("import IPython\ncallable(IPython.start_ipython)") == "True"


def test_figures(kernel):
    def figures(code):
        step = kernel.run(code)
        assert step.outcome == "ok", step.output
        assert all(Path(path).stat().st_size for path in step.reply["figures"])
        return [Path(path).name for path in step.reply["figures"]]

    code = "%matplotlib inline\nimport matplotlib.pyplot as plt\n"
    code += "plt.plot([1]); plt.show(); plt.plot([2])"
    assert figures(code) == ["step-1-1.png", "step-1-2.png"]
    assert figures("fig, ax = plt.subplots()\nfig") == ["step-2-1.png"]
    assert figures("plt.figure();") == []
    assert figures("from PIL import Image\ndisplay(Image.new('RGB', (4, 4)))") == ["step-4-1.png"]
    code = "import IPython.display as d\nImage.new('RGB', (4, 4)).save('a.jpg')\nd.Image('a.jpg')"
    assert figures(code) == ["step-5-1.jpg"]
    assert kernel.run("plt.title('$\\\\nonsense$')").outcome == "error"
    assert figures("plt.switch_backend('Agg'); plt.plot([1]); plt.show()") == ["step-7-1.png"]


@pytest.mark.parametrize(
    "code",
    [
        "time.sleep(99)",
        "while True: os.system('sleep 0.2')",
        "!exec sleep 99\nprint('went on')",
        "await asyncio.sleep(99)",
        "signal.signal(signal.SIGINT, signal.SIG_IGN); time.sleep(99)",
        "signal.signal(signal.SIGINT, signal.SIG_DFL); time.sleep(99)",
    ],
)
def test_interrupt(kernel, code):
    kernel.ok("import asyncio, os, signal, time")
    step = kernel.run(f"kept = 5; print('started')\n{code}", interrupt_on="started")
    assert step.outcome == "interrupted"
    assert step.output.endswith("KeyboardInterrupt\n")
    assert kernel.ok("await asyncio.sleep(0)\nkept, len(asyncio.all_tasks())") == "(5, 1)"


def test_repeated_signals_let_cleanup_finish(kernel):
    code = "import time\ntry: print('go'); time.sleep(99)\nfinally: time.sleep(0.4); print('clean')"
    assert "clean\n" in kernel.run(code, interrupt_on="go").output


def test_signals_between_steps_are_ignored(kernel):
    kernel.ok("import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)")
    kernel.interrupt()
    assert kernel.ok("1") == "1"


def test_a_leftover_alarm_does_not_end_the_kernel(kernel, sandbox):
    kernel.ok("""
import signal
def late(*_): open("rang", "w").close(); raise TimeoutError
signal.signal(signal.SIGALRM, late); signal.setitimer(signal.ITIMER_REAL, 0.5)
""")
    wait_until((sandbox.folder / "rang").exists)
    assert kernel.ok("1") == "1"


def test_bad_requests_get_errors(kernel):
    assert "no operation" in kernel.request("dance")["error"]
    assert "no operation" in kernel.request("take_over")["error"]
    assert "descriptor" in kernel.request("run", step=1, code="", figures="")["error"]
    kernel.send(b"{broken")
    assert "error" in kernel.receive()
    assert kernel.ok("1") == "1"


def test_exits_when_the_agent_hangs_up(kernel):
    kernel.ok("import threading, time\nthreading.Thread(target=time.sleep, args=(999,)).start()")
    kernel.connection.close()
    wait_until(kernel.has_ended)
    assert kernel.has_ended()
