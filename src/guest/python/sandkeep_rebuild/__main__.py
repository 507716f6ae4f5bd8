"""The commands of the `rebuild` script."""

import json
import os
import sys
from pathlib import Path

from .comparison import compare
from .installing import install


def main(command: str, *paths: str) -> int:
    os.environ.pop("PYTHONPATH", None)  # It was for this package alone.
    if command == "compare":
        print(json.dumps(compare(Path(paths[0]), Path(paths[1]))))
        return 0
    try:
        complete = install(Path(paths[0]))
    except (OSError, ValueError) as error:
        print(f"Nothing was installed: {error}")
        return 1
    return 0 if complete or command == "try-install" else 1


sys.exit(main(*sys.argv[1:]))
