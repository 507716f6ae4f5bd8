import resource

import pytest
from driver import Sandbox

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Many tests crash a kernel on purpose.


@pytest.fixture
def sandbox(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def kernel(sandbox):
    return sandbox.start()
