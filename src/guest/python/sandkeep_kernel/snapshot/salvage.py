"""A slow unpickler that carries on past failures, for a snapshot that does not load whole.

Records share a memo, so a failed one may hold the only copy of a class, a dtype or a list that a
later one refers to. This unpickler therefore runs each record to its end. What cannot be made is
marked broken, as is everything that holds it, and only names with a broken value are lost.
"""

import pickle
import pickletools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ..errors import KernelError, describe
from .reader import Stream

Step = Callable[[Any], None]

_UP_TO_MARK = -1
# How many operands each operation takes from the stack,
_MAKERS = {
    pickle.REDUCE: 2,
    pickle.NEWOBJ: 2,
    pickle.NEWOBJ_EX: 3,
    pickle.STACK_GLOBAL: 2,
    pickle.BINPERSID: 1,
    pickle.TUPLE1: 1,
    pickle.TUPLE2: 2,
    pickle.TUPLE3: 3,
    pickle.TUPLE: _UP_TO_MARK,
    pickle.FROZENSET: _UP_TO_MARK,
}
# and these put theirs into the object beneath.
_FILLERS = {
    pickle.BUILD: 1,
    pickle.APPEND: 1,
    pickle.SETITEM: 2,
    pickle.APPENDS: _UP_TO_MARK,
    pickle.SETITEMS: _UP_TO_MARK,
    pickle.ADDITEMS: _UP_TO_MARK,
}
_CALLS = (pickle.REDUCE, pickle.NEWOBJ, pickle.NEWOBJ_EX)
_ATOMS = frozenset({int, float, bool, str, bytes, type(None)})
_TRUSTED_PACKAGES = frozenset(
    {"builtins", "cloudpickle", "collections", "copyreg", "datetime", "numpy", "pandas"}
    | {"sandkeep_kernel"}
)
DEADLY = "loading it killed the interpreter"


class _Placeholder:
    """Takes the place of an object that could not be made."""


class Salvager(pickle._Unpickler):
    stack: list[Any]
    metastack: list[list[Any]]
    memo: dict[int, Any]
    append: Callable[[Any], None]
    pop_mark: Callable[[], list[Any]]

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream)
        self._stream = stream
        self._suspect = False
        self._reasons: dict[int, str] = {}  # Of broken objects, by identity.
        self._holders: defaultdict[int, list[Any]] = defaultdict(list)
        self._alive: list[Any] = []  # So that no identity is reused.
        self._last_operands: list[Any] = []
        steps: dict[int, Any] = dict(self.dispatch)
        for code, count in (_MAKERS | _FILLERS).items():
            steps[code[0]] = self._guard(steps[code[0]], code, count)
        steps[pickle.POP[0]] = Salvager._discard
        vars(self)["dispatch"] = steps

    def load_record(self, earlier_deaths: int) -> Any:
        """Load the next record. Once it has killed a kernel, only well-known code runs for it;
        twice, and it is only skipped."""
        self._suspect = earlier_deaths > 0
        if earlier_deaths < 2:
            return self.load()
        skipped = _Placeholder()
        self._break(skipped, DEADLY)
        for operation, _, _ in pickletools.genops(self._stream):  # type: ignore[arg-type]
            if operation.name == "MEMOIZE":
                self.memo[len(self.memo)] = skipped
        return skipped

    def reason_broken(self, value: object) -> str | None:
        return self._reasons.get(id(value))

    def _guard(self, step: Step, code: bytes, count: int) -> Step:
        def guarded(_: Salvager) -> None:
            if count == _UP_TO_MARK:
                operands, below = self.stack[:], self.metastack[-1]
                height = len(below)
            else:
                operands, below = self.stack[-count:], self.stack
                height = len(below) - count
            self._last_operands = operands
            involved = [below[height - 1], *operands] if code in _FILLERS else operands
            if reason := self._try(step, code, involved):
                if self.stack is not below:
                    self.pop_mark()
                below[height:] = [] if code in _FILLERS else [_Placeholder()]
                self._break(below[-1], reason)
            elif type(below[-1]) not in _ATOMS:
                self._note_holder(below[-1], operands)

        return guarded

    def _try(self, step: Step, code: bytes, involved: list[Any]) -> str | None:
        """Carry out an operation, or return why it cannot be."""
        for value in involved:
            if reason := self._reasons.get(id(value)):
                return reason
        try:
            if self._suspect and (code in _CALLS or code == pickle.BUILD):
                _require_trusted(involved[0] if code in _CALLS else type(involved[0]))
            step(self)
        except BaseException as error:
            return describe(error)
        return None

    def _discard(self) -> None:
        """A call whose result is dropped has set the state of the object beneath it."""
        dropped = self.stack.pop() if self.stack else self.pop_mark()
        if isinstance(dropped, _Placeholder) and self.stack:
            self._break(self.stack[-1], self._reasons[id(dropped)])
        elif self.stack and dropped is None:
            self._note_holder(self.stack[-1], self._last_operands)

    def _note_holder(self, holder: object, held: list[Any]) -> None:
        for value in held:
            if type(value) not in _ATOMS:
                self._alive.append(value)
                self._holders[id(value)].append(holder)

    def _break(self, value: object, reason: str) -> None:
        # Holders that were complete before it broke: the members of a cycle.
        pending = [value]
        while pending:
            broken = pending.pop()
            if id(broken) not in self._reasons:
                self._alive.append(broken)
                self._reasons[id(broken)] = reason
                pending += self._holders.pop(id(broken), ())


def _require_trusted(code: object) -> None:
    module = getattr(code, "__module__", None) or ""
    if module.partition(".")[0] not in _TRUSTED_PACKAGES:
        raise KernelError(DEADLY)
