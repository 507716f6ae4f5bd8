"""usage: sandkeep find-tools [WORD...]
       sandkeep call-tool CONNECTOR.TOOL [JSON | -]

find-tools prints a line of JSON for each tool. call-tool prints the result's text, or the bytes of
a lone file; with -, it reads the arguments from standard input. Other files are saved in the
working directory, and named on standard error.

Exit codes: 0 done, 1 failed, 2 bad usage, 75 safe to retry, 76 no answer (it may have had its
effect), 77 denied."""

from __future__ import annotations

import json
import mimetypes
import os
import signal
import sys
import tempfile

from . import DeniedError, Error, NoAnswerError, Result, UnavailableError, call_tool, find_tools

_EXIT_CODES = {
    UnavailableError: os.EX_TEMPFAIL,
    NoAnswerError: os.EX_PROTOCOL,
    DeniedError: os.EX_NOPERM,
}


def main(words: list[str]) -> int:
    command = words[0].replace("_", "-") if words else ""
    try:
        if command == "find-tools":
            _write("".join(json.dumps(tool) + "\n" for tool in find_tools(" ".join(words[1:]))))
        elif command == "call-tool" and len(words) in (2, 3):
            _show(call_tool(words[1], _arguments_in(words[2] if words[2:] else "{}")))
        else:
            asked = command in ("-h", "--help")
            print(__doc__, file=sys.stdout if asked else sys.stderr)
            return 0 if asked else 2
    except Error as error:
        print(f"sandkeep: {error}", file=sys.stderr)
        return next((code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)), 1)
    return 0


def _arguments_in(word: str) -> dict[str, object]:
    try:
        arguments = json.loads(sys.stdin.buffer.read() if word == "-" else word)
    except ValueError as error:
        raise Error(f"the arguments are not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise Error("the arguments must be a JSON object")
    return arguments


def _show(result: Result) -> None:
    if not result and len(result.files) == 1:
        _write(result.files[0].data)
        return
    for file in result.files:
        extension = mimetypes.guess_extension(file.media_type) or ".bin"
        descriptor, path = tempfile.mkstemp(extension, "result-", ".")
        with open(descriptor, "wb") as saved:
            saved.write(file.data)
        print(f"sandkeep: saved {path}", file=sys.stderr)
    _write(result)


def _write(data: str | bytes) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # For `| head`.
    sys.stdout.buffer.write(data.encode() if isinstance(data, str) else data)
