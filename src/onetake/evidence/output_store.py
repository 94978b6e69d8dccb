"""A place that keeps one archive for each digest: a folder, or any file system of fsspec's."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from onetake.errors import InputError, StorageError
from onetake.evidence.archives import Altered, Files, in_archive, in_folder, pack
from onetake.extras import needs_extra
from onetake.ledger.lifecycle import new_id
from onetake.ledger.pool import relative
from onetake.masking import mask_text
from onetake.system.storage.durable import make_durable_folder, sync_file, sync_names
from onetake.system.storage.user_paths import expand_home

_URL = re.compile(r"\w[\w+.-]+(://|::)")
_CREDENTIALS = re.compile(r"(?<=://)[^/:@]*:(?!\d+/).*@|\?.*")
_BLOCK_BYTES = 8 << 20
_MOST_BLOCKS = 9000  # S3 takes 10,000 for one object


class OutputStore:
    """`location` is a URL, or a path from `base`."""

    def __init__(self, location: str | os.PathLike[str], base: Path | None = None) -> None:
        if not isinstance(location, str | os.PathLike) or not os.fspath(location):
            raise InputError(f"a store is a folder or a URL, not {location!r}.")
        self._given = text = os.fspath(location).removeprefix("file://")
        self._clients: dict[int, tuple[Any, str]] = {}  # by pid, since none survives a fork
        self.folder = None
        if not _URL.match(text):
            self.folder = Path(os.path.abspath(Path(base or "", expand_home(text))))

    def __str__(self) -> str:
        """Without credentials."""
        return str(self.folder or mask_text(_CREDENTIALS.sub("", self._given)))

    def as_recorded(self, home: Path | None) -> str:
        """A relative path moves with the registry's folder."""
        is_relative = self.folder and not os.path.isabs(expand_home(self._given))
        return relative(self.folder, home) if self.folder and home and is_relative else str(self)

    def check(self) -> None:
        """Make its folder, though never a bucket, and see that it can be written."""
        with self._failing("written"):
            if self.folder:
                make_durable_folder(self.folder)
            else:
                files, root = self._connect()
                if "/" in root:
                    with contextlib.suppress(Exception):  # the write says what is wrong
                        files.mkdir(root, create_parents=False)
            with self._writing("onetake.txt", 0) as file:
                file.write(b"Each archive here is an attempt's output, named by its digest.\n")

    def put(self, folder: Path, digest: str) -> None:
        """Once this returns, the whole archive is there. `Altered` if the folder has changed."""
        with self._failing("written"):
            size = sum(file.size for file in in_folder(folder))
            with self._writing(f"{digest}.tar", size) as archive:
                if pack(in_folder(folder), archive) != digest:
                    raise Altered

    @contextlib.contextmanager
    def files(self, digest: str) -> Iterator[Files | None]:
        """Those of an archive, or None if there is none."""
        name = f"{digest}.tar"
        with self._failing("read"), contextlib.ExitStack() as stack:
            try:
                if self.folder:
                    archive = stack.enter_context(open(self.folder / name, "rb"))
                else:
                    files, root = self._connect()
                    opened = files.open(f"{root}/{name}", "rb", block_size=_BLOCK_BYTES)
                    archive = stack.enter_context(opened)
            except FileNotFoundError:
                archive = None
            yield stack.enter_context(in_archive(archive)) if archive else None

    @contextlib.contextmanager
    def _writing(self, name: str, size: int) -> Iterator[IO[bytes]]:
        if self.folder:  # it is not made here: a mount that is missing must not be written under
            draft = self.folder / f".{new_id()}"
            try:
                with open(draft, "xb") as file:
                    yield file
                sync_file(draft)
                os.replace(draft, self.folder / name)
                sync_names(self.folder)
            finally:
                draft.unlink(missing_ok=True)
            return
        files, root = self._connect()
        block = max(_BLOCK_BYTES, size // _MOST_BLOCKS)
        upload = files.open(f"{root}/{name}", "wb", block_size=block, autocommit=False)
        try:
            with upload:
                yield upload
            upload.commit()
        except BaseException:
            with contextlib.suppress(Exception):
                upload.discard()
            raise

    def _connect(self) -> tuple[Any, str]:
        if kept := self._clients.get(os.getpid()):
            return kept
        with needs_extra("remote", f"the store at {self}", "fsspec"):
            from fsspec import url_to_fs
        try:
            files, root = url_to_fs(self._given, use_listings_cache=False, skip_instance_cache=True)
            if any(each in root for each in _CREDENTIALS.findall(self._given)):
                raise ValueError("its URL takes no login or query. Set them in the environment.")
        except (ImportError, ValueError) as error:
            raise InputError(f"the store at {self} cannot be used: {self._told(error)}") from None
        client = files, root.rstrip("/")
        if files.async_impl:  # others hold one connection, which no outage or second thread spares
            self._clients[os.getpid()] = client
        return client

    def _told(self, error: Exception) -> str:
        text = str(error)
        for each in _CREDENTIALS.findall(self._given):
            text = text.replace(each, "")
        return mask_text(text) or type(error).__name__

    @contextlib.contextmanager
    def _failing(self, how: str) -> Iterator[None]:
        try:
            yield
        except (Altered, InputError):
            raise
        except Exception as error:  # each file system has errors of its own
            said = self._told(error)
            raise StorageError(f"the store at {self} could not be {how}: {said}") from None
