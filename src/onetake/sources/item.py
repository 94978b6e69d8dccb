"""The item: one thing to attempt."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True)
class Item:
    """One member of a pool. A bare id has neither `path` nor `data`; a manifest's row has both.

    Attributes:
        id: Its name, which is unique in the pool.
        digest: The SHA-256 of its content, in hex: of its file, if it has one.
        path: Where it is, if it is a file or a folder. Otherwise None.
        data: Its content, if it is a row of a table or a JSON value. Otherwise None.

    Example:
        registry.run(lambda attempt: solve(attempt.item.data["question"]))
    """

    id: str
    digest: str
    path: Path | None = None
    data: Any = None

    def to_dict(self) -> dict[str, Any]:
        """The fields, as JSON values."""
        path = None if self.path is None else str(self.path)
        return {"id": self.id, "digest": self.digest, "path": path, "data": self.data}
