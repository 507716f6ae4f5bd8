"""A step that hangs, crashes or runs out of memory costs only that step."""

from harness import wait_until
from keeping import DEAF_LOOP, GREEDY, MIB, MIXED_STATE, SEGFAULT, lost, ok, start_step

CONFIG = """
snapshot_after = "1h"
[profiles.default]
memory_limit = "512MiB"
"""
SEVENTY_PERCENT = 512 * MIB * 7 // 10 // 8  # In float64 values.


def test_an_ignored_interrupt_and_a_segfault_keep_the_variables(box):
    ok(box.python("kept = 11"))
    pending = start_step(box, f"kept = 12\n{DEAF_LOOP}")
    assert box.call("interrupt").status == "interrupted"
    assert pending.result().status == "interrupted"
    assert box.python("kept").output == "11"

    crashed = box.python(SEGFAULT)
    assert (crashed.status, crashed.is_error, lost(crashed)) == ("crashed", True, set())
    assert box.python("kept").output == "11"


def test_an_ignored_timeout_keeps_the_variables(box):
    ok(box.python("kept = 11"))
    assert box.python(DEAF_LOOP, timeout=1).status == "timeout"
    assert box.python("kept").output == "11"


def test_running_out_of_memory_names_the_limit_and_keeps_the_variables(box):
    ok(box.python("kept = 11"))
    for _ in range(2):
        result = box.python(GREEDY)
        assert result.status == "out_of_memory"
        assert "512 MiB" in result.text
        assert box.python("kept").output == "11"


def test_a_crash_undoes_the_steps_variables_but_not_its_files_or_output(box):
    before = box.python("items = [1]; gone = 2").meta["step"]
    crashed = box.python(
        f"items.append(9); del gone; new = 3; print('so far'); open('f', 'w').close(); {SEGFAULT}"
    )
    assert crashed.text.startswith("so far\n")
    assert f"after step {before}" in crashed.text
    assert box.python("items, gone, 'new' in globals()").output == "([1], 2, False)"
    assert box.exists("f")


def test_crashes_in_a_row_keep_what_no_snapshot_could(box):
    ok(box.python("numbers = (n for n in range(5)); log = open('log', 'w'); log.write('a')"))
    for number, ending in enumerate([SEGFAULT, "import os; os._exit(3)", "import os; os.abort()"]):
        crashed = box.python(ending)
        assert (crashed.status, lost(crashed)) == ("crashed", set())
        assert box.python("log.write('b'); next(numbers)").output == str(number)
    assert box.python("log.close(); open('log').read()").output == "'abbb'"


def test_a_variable_that_cannot_come_back_is_named(box):
    thread = (
        "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
    )
    ok(box.python(MIXED_STATE + thread))
    crashed = box.python(SEGFAULT)
    assert crashed.status == "crashed"
    assert box.python('b["same"] is a').output == "True"
    missing = box.python("print(*{'numbers', 'database'} - set(globals()))").output
    assert lost(crashed) == set(missing.split())


def test_steps_queued_behind_a_crash_see_the_earlier_variables(box):
    ok(box.python("kept = 11"))
    crashing = box.start("run_script", code=f"kept = 0; {SEGFAULT}")
    queued = box.start("run_script", code="kept")
    assert crashing.result().status == "crashed"
    assert queued.result().output == "11"


def test_a_kernel_killed_between_steps_comes_back(box):
    kernel = ok(box.python("import os; kept = 11; os.getpid()"))
    wait_until(lambda: "kept: int" in box.call("status").text)
    ok(box.bash(f"kill -9 {kernel}; while [ -e /proc/{kernel} ]; do sleep 0.01; done"))
    assert ok(box.python("kept")) == "11"


def test_a_crash_right_after_waking_keeps_the_variables(server, box):
    ok(box.python("import numpy as np; big = np.ones(2**21)"))
    server.cli("hibernate", box.id)
    assert box.python(f"big += 1; {SEGFAULT}").status == "crashed"
    assert box.python("int(big.sum())").output == str(2**21)


def test_a_greedy_bash_step_dies_before_the_kernel(box):
    ok(box.python("held = b'x' * (300 * 2**20); numbers = (n for n in range(5))"))
    assert box.bash(f"python3 -c '{GREEDY}'").status == "out_of_memory"
    assert box.python("len(held), next(numbers)").output == f"({300 * MIB}, 0)"


def test_data_that_fills_70_percent_of_the_limit_can_be_updated_in_place(box):
    ok(box.python(f"import numpy as np; big = np.ones({SEVENTY_PERCENT})"))
    for value in (2, 3):
        assert ok(box.python("big += 1; int(big.min()), int(big.max())")) == f"({value}, {value})"

    crashed = box.python(f"big += 1; {SEGFAULT}")
    assert crashed.status in ("crashed", "out_of_memory")
    assert lost(crashed) == set()
    assert box.python("int(big.min()), int(big.max())").output == "(3, 3)"


def test_data_that_fills_70_percent_of_the_limit_can_be_replaced(box):
    ok(box.python(f"import numpy as np; big = np.ones({SEVENTY_PERCENT})"))
    assert ok(box.python(f"del big; big = np.full({SEVENTY_PERCENT}, 2.0); int(big.min())")) == "2"
    assert box.python(GREEDY).status == "out_of_memory"
    assert box.python("int(big.sum())").output == str(2 * SEVENTY_PERCENT)


def test_a_crash_keeps_what_a_thread_did_between_steps(box):
    box.python(
        "import os, threading, time\n"
        "rows = []\n"
        "def load():\n"
        "    while not os.path.exists('go'): time.sleep(0.01)\n"
        "    rows.append('loaded'); open('done', 'w').close()\n"
        "threading.Thread(target=load).start()"
    )
    box.bash("touch go; until [ -e done ]; do sleep 0.01; done")
    assert box.python("import ctypes; ctypes.string_at(0)").status == "crashed"
    assert "['loaded']" in box.python("rows").output
