"""Blanks secrets in a snapshot's bytes on their way to the file, so that no draft has one."""

import os
import struct
import tempfile

_PLACE = struct.Struct("<QI")  # An offset in the snapshot, and which secret was there.


class Blanker:
    """A forked process may continue the snapshot, so the places are noted in a file."""

    def __init__(self, snapshot: int, secrets: list[bytes], scratch_folder: str) -> None:
        self._snapshot = snapshot
        self._secrets = secrets
        self._reach = max(map(len, secrets))
        self._places = tempfile.TemporaryFile(buffering=0, dir=scratch_folder)  # noqa: SIM115
        # The last bytes as they were, and where they end: a secret may go on in the next piece.
        self._tail, self._end = b"", 0

    def blank(self, piece: memoryview, offset: int) -> memoryview:
        """Return what to write at `offset` in place of `piece`."""
        tail = self._tail if offset == self._end else b""
        plain = tail + piece
        self._tail, self._end = plain[-self._reach :], offset + len(piece)
        blanked = bytearray(plain)
        for number, secret in enumerate(self._secrets):
            end = max(0, len(tail) - len(secret) + 1)
            while (start := plain.find(secret, end)) >= 0:
                end = start + len(secret)
                blanked[start:end] = bytes(len(secret))
                place = offset - len(tail) + start
                if place < offset:
                    os.pwrite(self._snapshot, bytes(offset - place), place)
                self._places.write(_PLACE.pack(place, number))
        return memoryview(blanked)[len(tail) :]

    def places(self) -> list[tuple[int, bytes]]:
        """Each blanked secret with its offset, in order, and none that lies within another."""
        self._places.seek(0)
        found = [(at, self._secrets[n]) for at, n in _PLACE.iter_unpack(self._places.read())]
        places, covered = [], 0
        for offset, secret in sorted(found, key=lambda place: (place[0], -len(place[1]))):
            if offset + len(secret) > covered:
                places.append((offset, secret))
                covered = offset + len(secret)
        return places
