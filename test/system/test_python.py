"""run_script, as a notebook."""

import pytest


def test_variables_stay_and_the_last_expression_is_shown(box):
    first = box.python("x = 6")
    second = box.python("print('so'); x * 7")
    assert (first.output, second.output) == ("", "so\n42")
    assert (first.meta["step"], second.meta["step"]) == (1, 2)
    assert second.meta == {"sandbox_id": box.id, "step": 2, "status": "ok"}


def test_new_makes_a_sandbox_each_time(client):
    first = client.call("run_script", sandbox_id="new", code="x = 1")
    second = client.call("run_script", sandbox_id="new", code="x")
    assert first.meta["sandbox_id"] != second.meta["sandbox_id"]
    assert "NameError" in second.text


def test_output_keeps_its_order(shared_box):
    code = 'import os; print(1); os.write(1, b"2\\n"); os.system("echo 3"); print(4)'
    assert shared_box.python(code).output == "1\n2\n3\n4"


def test_text_beyond_ascii(shared_box):
    assert shared_box.python("print('é 漢 🧬')").output == "é 漢 🧬"


def test_python_and_bash_share_their_files(shared_box):
    shared_box.bash("echo 'ANSWER = 42' > /workspace/made_in_bash.py")
    assert shared_box.python("import made_in_bash; made_in_bash.ANSWER").output == "42"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("input()", "input"),
        ("import sys; sys.exit(3)", "SystemExit: 3"),
        ("def broken(:", "SyntaxError"),
        ("1 / 0", "ZeroDivisionError"),
        ("def deep(): deep()\ndeep()", "RecursionError"),
    ],
)
def test_an_error_is_clear_and_keeps_the_variables(shared_box, code, words):
    shared_box.python("kept = 11")
    result = shared_box.python(code)
    assert (result.status, result.is_error) == ("error", True)
    assert words in result.text
    assert "sandkeep_kernel" not in result.text
    assert shared_box.python("kept").output == "11"


def test_a_timeout_keeps_the_output_and_the_variables(shared_box):
    shared_box.python("import time")
    result = shared_box.python('k = 5; print("stage one"); time.sleep(99)', timeout=2)
    assert (result.status, result.is_error) == ("timeout", True)
    assert result.text.startswith("stage one\n")
    assert shared_box.python("print(k)").output == "5"


def test_status_lists_variables_with_type_and_size(box):
    box.python("block = bytes(3 * 2**20); names = ['a', 'b']")
    result = box.wait_for_status("block: bytes", "names: list")
    assert result.meta["state"] == "idle"
    [block] = [line for line in result.text.splitlines() if line.startswith("  block: bytes")]
    assert "MiB" in block
    assert "Background jobs" not in result.text
