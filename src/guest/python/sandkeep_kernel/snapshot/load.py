"""Loads a snapshot into a fresh kernel."""

import contextlib
import gc
import os
import pickle
import sys
from typing import Any

from ..errors import KernelError
from ..namespace import Namespace
from . import layout
from .journal import Journal
from .reader import Contents, File, Stream
from .seals import Sealer


def load(path: str, journal_path: str, namespace: Namespace, sealer: Sealer) -> dict[str, str]:
    """Bind the saved names, and return those that are lost, with reasons."""
    with contextlib.ExitStack() as cleanup:
        file = os.open(path, os.O_RDONLY)
        cleanup.callback(os.close, file)
        index = layout.read_index(file)
        journal_file = os.open(journal_path, os.O_RDWR | os.O_CREAT, 0o600)
        cleanup.callback(os.close, journal_file)
        journal = Journal(journal_file)
        gc.disable()  # Otherwise it scans the growing heap over and over.
        cleanup.callback(gc.enable)

        loader = _Loader(File(file, sealer.unseal(index.seals)), index, journal, namespace.globals)
        troubled = journal.deaths or journal.deadly_modules
        lost = {} if not troubled and loader.load_whole() else loader.salvage()
        journal.clear()
        return index.unsaved | lost


class _Loader:
    def __init__(
        self, file: File, index: layout.Index, journal: Journal, namespace: dict[str, Any]
    ) -> None:
        self._file = file
        self._index = index
        self._journal = journal
        self._namespace = namespace
        self._stream = Stream(file)
        self._name = ""

    def load_whole(self) -> bool:
        """Load at full speed, or at the first failure undo it and return False."""
        before = dict(self._namespace)
        unpickler = self._unpickler(pickle.Unpickler)
        try:
            for record in self._index.records:
                self._begin(record)
                self._bind(record.name, unpickler.load())
        except BaseException:
            for name in self._namespace.keys() - before.keys():
                del self._namespace[name]
            return False
        return True

    def salvage(self) -> dict[str, str]:
        from .salvage import DEADLY, Salvager

        gc.collect()  # What the first pass loaded.
        salvager = self._unpickler(Salvager)
        lost = {}
        for record in self._index.records:
            self._begin(record)
            deaths = self._journal.deaths[record.name]
            value = salvager.load_record(deaths)
            if reason := DEADLY if deaths else salvager.reason_broken(value):
                lost[record.name] = reason
            else:
                self._bind(record.name, value)
        return lost

    def _begin(self, record: layout.Record) -> None:
        self._name = record.name
        self._journal.note(record.name)
        self._stream.select(record.extents)

    def _bind(self, name: str, value: object) -> None:
        if not layout.is_setting(name):
            self._namespace[name] = value

    def _import(self, module: str) -> None:
        """Journal an import by itself: if it kills, it is lost to every name that needs it."""
        if module in self._journal.deadly_modules:
            raise KernelError(f"importing {module} killed the interpreter")
        if module not in sys.modules:
            self._journal.note(self._name, importing=module)
            try:
                __import__(module)
            finally:
                self._journal.note(self._name)

    def _unpickler(self, base: Any) -> Any:
        import_module = self._import

        class Unpickler(base):  # type: ignore[misc]
            contents: Contents  # On the instance, which unlike its class is freed promptly.

            def persistent_load(self, key: tuple[Any, ...]) -> Any:
                return self.contents.resolve(key)

            def find_class(self, module: str, name: str) -> Any:
                import_module(module)
                return super().find_class(module, name)

        unpickler = Unpickler(self._stream)
        unpickler.contents = Contents(self._file, self._index, self._namespace)
        return unpickler
