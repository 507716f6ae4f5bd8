import contextlib

import pytest

pytest.register_assert_rewrite("harness")

from harness import Server  # noqa: E402
from serving import Site  # noqa: E402


@pytest.fixture
def make_server():
    """Makes servers that last for one test. It takes the arguments of `Server`."""
    with contextlib.ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(
            contextlib.closing(Server(*args, **kwargs))
        )


@pytest.fixture(scope="module")
def server(request):
    """One server for a module, with the TOML in the module's `CONFIG` if it has one."""
    with contextlib.closing(Server(getattr(request.module, "CONFIG", ""))) as shared:
        yield shared


@pytest.fixture(scope="module")
def site(server):
    """`sandkeep serve` on the module's server."""
    with contextlib.closing(Site(server)) as running:
        yield running


@pytest.fixture
def client(server):
    connected = server.client()
    yield connected
    connected.kill()


@pytest.fixture
def box(server, client):
    """A new sandbox on the module's server."""
    sandbox = client.sandbox()
    yield sandbox
    server.cli("end", sandbox.id, check=False)


@pytest.fixture(scope="module")
def shared_box(server):
    """One sandbox for a module's tests that leave it usable and need nothing fresh."""
    return server.client().sandbox()
