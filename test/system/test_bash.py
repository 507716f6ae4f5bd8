"""The bash tool."""

from harness import gate, wait_until


def test_the_directory_and_exported_variables_carry_over(box):
    assert box.bash("pwd").output == "/workspace"
    box.bash("mkdir 'a b' && cd 'a b' && export KEPT=$'x\\ny' && PLAIN=1")
    assert box.bash('echo "$PWD|$KEPT|$PLAIN"').output == "/workspace/a b|x\ny|"


def test_the_state_carries_over_a_failing_step(box):
    assert box.bash("cd /tmp; export KEPT=1; exit 3").meta["exit_code"] == 3
    assert box.bash("echo $PWD $KEPT").output == "/tmp 1"


def test_a_removed_working_directory_is_reported(box):
    box.bash("mkdir gone; cd gone; rmdir ../gone")
    text = box.bash("pwd").output
    assert text.startswith("/workspace\n")
    assert "/workspace/gone" in text


def test_stdin_is_empty(shared_box):
    assert shared_box.bash("cat; read line || echo end").output == "end"


def test_both_streams_keep_their_order(shared_box):
    assert shared_box.bash("echo 1; echo 2 >&2; echo 3").output == "1\n2\n3"


def test_run_script_runs_bash_too(shared_box):
    result = shared_box.python("echo $((6 * 7))", language="bash")
    assert (result.output, result.meta["exit_code"]) == ("42", 0)


def test_a_background_job_lives_on_and_its_output_stays_out_of_later_steps(box):
    first = box.bash(f"({gate('late')}; echo late; touch printed) & echo early")
    assert first.output == "early"
    assert box.bash("echo next").output == "next"
    during = box.bash("touch late; until [ -e printed ]; do sleep 0.05; done; echo during")
    assert during.output == "during"
    assert box.python("print('after')").output == "after"


def test_a_timeout_ends_the_whole_step_and_no_earlier_job(box):
    box.bash(f"({gate('earlier')}; touch untouched) &")
    stubborn = f"""setsid sh -c 'trap "" TERM; {gate("stubborn")}; touch survived' & wait"""
    result = box.bash(stubborn, timeout=1)
    assert (result.status, result.is_error) == ("timeout", True)
    assert "timeout" in result.text

    assert box.exists("stubborn.reached")
    box.open_gate("stubborn")
    box.open_gate("earlier")
    box.wait_for_file("untouched")
    assert box.bash("grep -l 'surviv[e]d' /proc/[0-9]*/cmdline; true").output == ""
    assert not box.exists("survived")


def test_bytes_that_are_not_text(shared_box):
    result = shared_box.bash(r"printf 'a\377\000b\303'; exit 7")
    assert result.text.splitlines()[0] == "a\ufffd\ufffdb\ufffd"
    assert (result.status, result.is_error, result.meta["exit_code"]) == ("error", True, 7)
    assert "exit code 7" in result.text
    assert shared_box.bash("echo next").output == "next"


def test_a_shell_that_kills_itself_harms_nothing(shared_box):
    assert shared_box.bash("kill -KILL $$").meta["exit_code"] == 137
    assert shared_box.bash("echo next").output == "next"


def test_a_syntax_error_and_a_missing_program(shared_box):
    assert "syntax error" in shared_box.bash("if then").text
    assert shared_box.bash("no-such-program").meta["exit_code"] == 127


def test_many_quick_steps_each_get_their_own_result(shared_box):
    for number in range(40):
        result = shared_box.bash(f"echo {number}; exit {number}")
        assert (result.text.splitlines()[0], result.meta["exit_code"]) == (str(number), number)


def test_the_programs_that_the_description_promises(shared_box):
    assert shared_box.bash("type git rg jq pip apt-get").status == "ok"


def test_status_names_a_job_only_while_it_runs(box):
    box.bash("sleep 4321 & echo $! > pid")
    box.wait_for_status("sleep 4321")
    box.bash("kill $(cat pid)")
    wait_until(lambda: "Background jobs" not in box.call("status").text)
