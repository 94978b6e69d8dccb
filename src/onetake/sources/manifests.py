"""Manifests: rows that each name a file, and perhaps its SHA-256."""

import re
import unicodedata
from pathlib import Path

from onetake.errors import InputError
from onetake.sources import files
from onetake.sources.fields import find_field
from onetake.sources.lookup import exists, is_folder
from onetake.sources.row import Row
from onetake.sources.where import check_field
from onetake.text import notice, shortened

_SHA256 = re.compile("[0-9a-f]{64}")


class Manifest:
    """Finds and hashes the file of each row that it is given, and of no other."""

    def __init__(
        self, folder: Path, path_field: str, sha256_field: str | None, excluded: files.Excluded
    ) -> None:
        self._folder = folder
        self._path_field = check_field(path_field, "--path-field (path_field=)")
        self._sha256_field = sha256_field
        if sha256_field is not None:
            check_field(sha256_field, "--sha256-field (sha256_field=)")
        self._excluded = excluded
        self._hashed: dict[str, tuple[str, int | None]] = {}
        self._shared: str | None = None

    def file_of(self, row: Row) -> tuple[Path, str]:
        """The row's file and its digest, which is the one that the row states."""
        path, stated = self._path(row), self._stated_digest(row)
        if earlier := self._hashed.get(str(path)):
            digest, number = earlier
            first = row._replace(number=number)
            self._shared = self._shared or f"{first.where} and {row.where} both name {path}"
        else:
            digest = self._hash(row, path)
            self._hashed[str(path)] = digest, row.number
        if stated is not None and stated != digest:
            raise self._mismatch(row, path, stated, digest)
        return path, digest

    def warn_of_shared_files(self) -> None:
        """Two questions may be about one picture, but a row may also have been pasted twice."""
        if self._shared:
            notice(f"{self._shared}. Rows that share a file are separate items.")

    def _path(self, row: Row) -> Path:
        value = find_field(row, self._path_field)
        if not isinstance(value, str) or not value.strip():
            raise InputError(
                f"{row.where} has {_shown(value)} in {self._path_field!r}, where a path should "
                "be. Fill it in, or leave the row out."
            )
        # A backslash separates on every system, so that one manifest means the same on all.
        text = value.strip().replace("\\", "/")
        # macOS may store accents separately, in the manifest or in the file's name.
        spellings = (text, files.portable(text), unicodedata.normalize("NFD", text))
        path = next(filter(exists, (self._folder / each for each in spellings)), None)
        if path is None:
            path = self._folder / text
            raise InputError(
                f"{row.where} names {shortened(value, 300)!r}, which is missing: there is no "
                f"{shortened(str(path.absolute()), 300)}. Put it there, or correct the row.",
                path=path,
            )
        # A link keeps its own name, by whose stem the item is found.
        return files.absolute(files.absolute(path.parent) / path.name)

    def _stated_digest(self, row: Row) -> str | None:
        if self._sha256_field is None:
            return None
        value = find_field(row, self._sha256_field)
        if isinstance(value, str) and _SHA256.fullmatch(digest := files.bare_digest(value)):
            return digest
        raise InputError(
            f"{row.where} has {_shown(value)} in {self._sha256_field!r}, where a SHA-256 of 64 "
            "hex digits should be. Correct the row, or name another field with --sha256-field."
        )

    def _hash(self, row: Row, path: Path) -> str:
        try:
            if path in self._excluded:
                raise InputError(f"{path} is the place for results, so it cannot be an item.")
            return files.digest_path(path, self._excluded)
        except InputError as error:
            raise InputError(f"{row.where}: {error}", path=error.path) from None

    def _mismatch(self, row: Row, path: Path, stated: str, digest: str) -> InputError:
        advice = "Put the original file back, or correct the row."
        if is_folder(path):
            advice = "That is a folder, whose digest is onetake's own: leave out --sha256-field."
        elif to_do := files.line_end_advice(path, stated):
            advice = f"Only its line ends differ. {to_do}"
        return InputError(
            f"{row.where} gives the SHA-256 {stated}, but {path} has {digest}. {advice}", path=path
        )


def _shown(value: object) -> str:
    return "nothing" if value in (None, "") else shortened(repr(value))
