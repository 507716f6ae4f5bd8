"""Keeps secrets that variables hold from lying in a snapshot as plain text.

Each occurrence is blanked before it is written, and its bytes go into the index, encrypted under a
key that the daemon keeps. So a variable comes back whole, even after its secret has been changed.
"""

import bisect
import hashlib
import os
from dataclasses import dataclass
from typing import Any

from ..channel import Message
from .layout import Extent, Seals

_NONCE_BYTES = 16
# What was a secret when an earlier snapshot was written stays one.
_former_secrets: set[bytes] = set()


def unsealed_secrets() -> list[str]:
    """Those that loaded variables hold. They stay masked, though the host may have lost them."""
    return [secret.decode() for secret in _former_secrets]


@dataclass(frozen=True)
class Sealer:
    key: str
    secrets: list[str]

    @classmethod
    def for_request(cls, request: Message) -> "Sealer":
        return cls(request.get("seal_key", ""), list(request.get("secrets", {}).values()))

    def values(self) -> list[bytes]:
        """All that must be blanked."""
        return sorted(_former_secrets | {secret.encode() for secret in self.secrets})

    def seal(self, places: list[tuple[int, bytes]]) -> Seals:
        """Encrypt the secrets that were blanked, which come with their offsets and in order."""
        if not places:
            return Seals([], "")
        nonce = os.urandom(_NONCE_BYTES)
        encrypted = self._cipher(nonce, b"".join(secret for _, secret in places))
        extents = [Extent(offset, len(secret)) for offset, secret in places]
        return Seals(extents, (nonce + encrypted).hex())

    def redact(self, message: str) -> str:
        for secret in self.secrets:
            message = message.replace(secret, "[secret]")
        return message

    def unseal(self, seals: Seals) -> "Patches":
        stored = bytes.fromhex(seals.encrypted)
        plain = memoryview(self._cipher(stored[:_NONCE_BYTES], stored[_NONCE_BYTES:]))
        patches = Patches()
        for offset, size in seals.extents:
            patches.append((offset, bytes(plain[:size])))
            plain = plain[size:]
        _former_secrets.update(secret for _, secret in patches)
        return patches

    def _cipher(self, nonce: bytes, data: bytes) -> bytes:
        stream = hashlib.shake_256(self.key.encode() + nonce).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))


class Patches(list[tuple[int, bytes]]):
    """The blanked bytes with their offsets, in order."""

    def apply(self, buffer: Any, start: int) -> None:
        """Mend `buffer`, which was read from the file at `start`."""
        end = start + len(buffer)
        first = max(bisect.bisect_left(self, (start,)) - 1, 0)
        for offset, secret in self[first : bisect.bisect_left(self, (end,))]:
            low, high = max(offset, start), min(offset + len(secret), end)
            if low < high:
                buffer[low - start : high - start] = secret[low - offset : high - offset]
