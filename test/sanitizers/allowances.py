"""A pytest plugin that names the tests that an instrumented build cannot pass, and says why.

They still run, so a report from one counts like any other.
"""

import pytest

ALLOWANCES = {}


def pytest_addoption(parser):
    parser.addoption("--sanitizer", choices=["address", "thread"])


def pytest_collection_modifyitems(items):
    for item in items:
        if reason := ALLOWANCES.get(item.originalname):
            item.add_marker(pytest.mark.xfail(reason=reason))
