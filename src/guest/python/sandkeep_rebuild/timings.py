"""Finds where code reports how long something took, so that only those numbers may differ.

The words around a number cannot tell that: "took 12 ms" may as well be data from a log.
"""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise

# The text just before and just after a timing.
Cue = tuple[str, str]

_CLOCKS = re.compile(r"(time|perf_counter|monotonic|process_time)(_ns)?|(utc)?now|default_timer")
_CONVERSIONS = frozenset({"round", "int", "float", "str", "timedelta", "total_seconds"})
_PLACEHOLDER = re.compile(r"%[-+\d.]*[dfgrs]|\{[^{}]*\}")


class Timings:
    """Reads Python steps in order, since one may start the clock that a later one reads."""

    def __init__(self) -> None:
        self._timed: set[str] = set()

    def cues_in(self, code: str) -> set[Cue]:
        try:
            tree = ast.parse(re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", code))
        except (SyntaxError, ValueError, RecursionError):
            return set()
        cues: set[Cue] = set()
        nodes = (node for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.expr))
        for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
            if isinstance(node, ast.Assign):
                names = {target.id for target in node.targets if isinstance(target, ast.Name)}
                timed = self._is_timed(node.value)
                self._timed = self._timed | names if timed else self._timed - names
            pieces = ["", *_pieces(node), ""]
            for before, value, after in zip(pieces, pieces[1:], pieces[2:], strict=False):
                if self._is_timed(value):
                    cues.add((_words(before, -1), _words(after, 0)))
        return cues

    def _is_timed(self, node: object) -> bool:
        match node:
            case ast.Name(id=name):
                return name in self._timed
            case ast.BinOp(left=left, right=right) if not isinstance(node.op, ast.Mod):
                return self._is_timed(left) or self._is_timed(right)
            case ast.FormattedValue(value=value):
                return self._is_timed(value)
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
                owner = getattr(node.func, "value", None)
                if name in _CONVERSIONS:
                    inputs = [owner, *node.args[:1], *(word.value for word in node.keywords)]
                    return any(map(self._is_timed, inputs))
                is_module = owner is None or re.search("time", ast.unparse(owner), re.IGNORECASE)
                return bool(_CLOCKS.fullmatch(name) and is_module and not node.args)
        return False


def _pieces(node: ast.AST) -> Iterator[object]:
    """The texts and values that a node puts side by side."""
    match node:
        case ast.JoinedStr(values=values) | ast.Call(func=ast.Name(id="print"), args=values):
            yield from values
        case ast.Expr(value=value):
            yield value
        case ast.Dict(keys=keys, values=values):
            for key, value in zip(keys, values, strict=True):
                yield from (key, value, "")
        case ast.BinOp(left=ast.Constant(value=str(form)), op=ast.Mod(), right=right):
            yield from _filled(form, right.elts if isinstance(right, ast.Tuple) else [right])
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(form)), attr="format")):
            yield from _filled(form, node.args)


def _filled(form: str, values: list[ast.expr]) -> Iterator[object]:
    for (before, after), value in zip(pairwise(_PLACEHOLDER.split(form)), values, strict=False):
        yield from (before, value, after)


def _words(piece: object, line: int) -> str:
    text = piece.value if isinstance(piece, ast.Constant) else piece
    return bare(text.split("\n")[line]) if isinstance(text, str) else ""


def bare(text: str) -> str:
    """Without the punctuation that printing and JSON add."""
    return text.strip(" \t\"':=,")
