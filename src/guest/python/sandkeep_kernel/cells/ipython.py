"""The parts of IPython that the kernel uses, imported without its terminal front end.

IPython 8's `__init__` loads that front end, and with it prompt_toolkit and jedi.
"""

from ..imports import defer_package

_package = defer_package("IPython")

from IPython.core import release  # noqa: E402
from IPython.core.getipython import get_ipython  # noqa: E402

# Matplotlib and others probe these, which must not set off the whole import.
vars(_package).update(
    get_ipython=get_ipython, version_info=release.version_info, __version__=release.version
)

from IPython.core.compilerop import CachingCompiler  # noqa: E402
from IPython.core.displayhook import DisplayHook  # noqa: E402
from IPython.core.displaypub import DisplayPublisher  # noqa: E402
from IPython.core.error import UsageError  # noqa: E402
from IPython.core.interactiveshell import InteractiveShell  # noqa: E402

__all__ = ["CachingCompiler", "DisplayHook", "DisplayPublisher", "InteractiveShell", "UsageError"]
