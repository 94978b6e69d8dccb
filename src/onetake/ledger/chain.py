"""The event chain: each hash covers the one before it, so history cannot change unseen."""

import re
from hashlib import sha256
from typing import NamedTuple, Self

from onetake.errors import InputError


class Seal(NamedTuple):
    """The end of a chain. Its hash vouches for every event up to its position."""

    position: int
    hash: str

    def __str__(self) -> str:
        return f"{self.position}:{self.hash}"

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())
        if not match:
            raise InputError(
                f"{text!r} is not a seal. A seal is a position, a colon and 64 hex digits, "
                "as `onetake verify` prints it."
            )
        return cls(int(match[1]), match[2])

    def after(self, body: str) -> Self:
        """The seal once `body` is appended."""
        return type(self)(self.position + 1, next_hash(self.hash, body))


def next_hash(previous: str, body: str) -> str:
    """SHA-256(previous hash + SHA-256(body))."""
    return sha256(bytes.fromhex(previous) + sha256(body.encode()).digest()).hexdigest()


EMPTY = Seal(0, "0" * 64)
