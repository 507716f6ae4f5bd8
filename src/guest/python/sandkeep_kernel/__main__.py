"""Entry point: `python3 -P FOLDER`, with the agent's socket on descriptor 3."""

import gc
import importlib.util
import os
import sys


def _import_package() -> None:
    """Make this folder importable as a package without leaving anything on `sys.path`."""
    folder = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != folder]
    spec = importlib.util.spec_from_file_location("sandkeep_kernel", f"{folder}/__init__.py")
    if spec is None or spec.loader is None:
        raise ImportError(f"{folder} is not a package")
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


if __name__ == "__main__":
    gc.disable()  # Start-up makes little garbage, and looking for it is slow.
    _import_package()
    from sandkeep_kernel.server import main

    main()
