"""The item: one thing to attempt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Item:
    """One member of a pool. `digest` is the SHA-256 of its content, in hex.

    A file or folder has a `path`, a table's row has `data`, and a bare id has neither.
    """

    id: str
    digest: str
    path: Path | None = None
    data: Any = None

    def to_dict(self) -> dict[str, Any]:
        path = None if self.path is None else str(self.path)
        return {"id": self.id, "digest": self.digest, "path": path, "data": self.data}
