"""A pytest plugin that names the tests that an instrumented build may fail, and says why.

They still run, so a report from one counts like any other.
"""

import pytest

ALLOWANCES = {
    "a sanitizer's shadow memory and quarantine count towards the peak": [
        "test_200_mb_pass_through_a_small_daemon",
        "test_a_far_too_large_message_is_not_held_in_memory",
        "test_a_huge_sparse_file_takes_flat_memory",
        "test_endless_output_takes_flat_memory_and_capped_disk",
    ],
    "an instrumented agent may need more than the 30 s that a preview gets": [
        "test_a_huge_figure_is_scaled_down_and_kept_whole",
    ],
    "CRIU crashes in restoring this instrumented sandbox, which then wakes from its snapshot": [
        "test_exact_hibernation_keeps_every_process_twice_in_a_row",
    ],
}


def pytest_addoption(parser):
    parser.addoption("--sanitizer", choices=["address", "thread"])


def pytest_collection_modifyitems(config, items):
    reasons = {test: reason for reason, tests in ALLOWANCES.items() for test in tests}
    for item in items:
        reason = reasons.get(item.originalname)
        if config.getoption("sanitizer") == "thread" and needs_criu(item):
            reason = "the trial of CRIU fails on an agent with TSan, so no hibernation is exact"
        if reason:
            item.add_marker(pytest.mark.xfail(reason=reason))


def needs_criu(item):
    conditions = (mark.kwargs["reason"] for mark in item.iter_markers("skipif"))
    return item.name.endswith("[exact]") or any("CRIU" in reason for reason in conditions)
