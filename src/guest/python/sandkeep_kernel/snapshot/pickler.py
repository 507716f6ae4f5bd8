"""The pickler: cloudpickle, with our own rules for the types that it would copy or alter."""

from typing import Any

import cloudpickle

from . import arrays, bulk, databases, frames, functions, standard_types
from .reduction import Context, Reduced, Reducer
from .writer import Reference

_FAMILIES = (functions, standard_types, arrays, frames, databases)


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, context: Context) -> None:
        super().__init__(context.writer, protocol=5)
        self._context = context
        self._reducers: dict[type, Reducer | None] = {}
        self._bulky: dict[int, tuple[object, Reduced | None]] = {}

    def persistent_id(self, value: Any) -> tuple[Any, ...] | None:
        """Called for every object, and the only hook that sees built-in lists and strings."""
        kind = type(value)
        if kind is str:
            return self._bulk_key(value, bulk.reduce_text) if len(value) >= bulk.LONG_TEXT else None
        if kind is list:
            return self._bulk_key(value, bulk.reduce_list) if len(value) >= bulk.MANY else None
        if kind is Reference:
            return value.key  # type: ignore[no-any-return]
        return ("namespace",) if value is self._context.namespace else None

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind is Reduced:
            return value.reduction
        if kind not in self._reducers:
            found = (family.reducer_for(kind) for family in _FAMILIES)
            self._reducers[kind] = next(filter(None, found), None)
        reducer = self._reducers[kind]
        reduction = reducer(self._context, value) if reducer else None
        return reduction or functions.with_slots(super().reducer_override(value))

    def _bulk_key(self, value: Any, reduce: Reducer) -> tuple[Any, ...] | None:
        # One stand-in for each value, so that the memo keeps its aliases together.
        if id(value) not in self._bulky:
            reduction = reduce(self._context, value)
            self._bulky[id(value)] = value, Reduced(reduction) if reduction else None
        stand_in = self._bulky[id(value)][1]
        return ("value", stand_in) if stand_in else None
