"""The code of a command: the scripts and the settings files that it names and does not write."""

import os
import re
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from hashlib import file_digest
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from onetake.masking import mask_text
from onetake.pinning.modules import Modules
from onetake.pinning.tracing import Tracer, text_digest

# By extension. Pygments knows each language by that name, unless it is among the `_ALIASES`.
_SCRIPTS = (
    *("py", "pyw", "pyz", "ipynb", "js", "mjs", "cjs", "ts", "mts", "cts", "rb", "pl", "php"),
    *("lua", "r", "jl", "go", "java", "jar", "awk", "tcl"),
    *("sh", "bash", "zsh", "fish", "ps1", "bat", "cmd"),
)
_PROSE = ("txt", "md", "j2", "jinja", "prompt")
# These are seldom a program's output.
_BY_HAND = ("yaml", "yml", "toml", "ini", "cfg", "j2", "jinja", "prompt")
_SETTINGS = (*_BY_HAND, *_PROSE, "conf", "json")
_ALIASES = {
    "yml": "yaml",
    "pyw": "py",
    "cmd": "bat",
    "mjs": "js",
    "cjs": "js",
    "mts": "ts",
    "cts": "ts",
}
_AS_WRITTEN = ("pyz", "jar", "ipynb", "conf", "", *_PROSE)
_INTERPRETER = r"(?i)(.*[/\\])?((py|pypy|python)[\d.]*w?|(ba|da|z)?sh|node|perl|ruby)(\.exe)?"
# A command may write these only now and then, so one attempt that leaves them alone shows nothing.
_OUTPUT = (
    r"(?i)-o|>|-*(\w+[-_])?(cache|checkpoint|log|memo|out|output|progress|responses|results?|state)"
    r"([-_](file|path))?"
)
_LARGEST_TEXT = 1 << 20  # a larger script is taken byte for byte, and a larger setting is data

_Signature = tuple[int, ...] | None


class _Reading(NamedTuple):
    digests: dict[str, str]
    signatures: dict[str, _Signature]  # of every file that went into them

    @property
    def is_current(self) -> bool:
        return all(_signature(path) == was for path, was in self.signatures.items())


class CommandFiles:
    """The script that a command runs counts at once, and any other file once it is `confirmed`.

    Safe for any thread.
    """

    def __init__(self, argv: Sequence[str], participant: str, *, is_scorer: bool = False) -> None:
        words = [word.rpartition("=")[2] for word in argv]
        self._tracer = partial(Tracer, participant=participant, words=words, is_scorer=is_scorer)
        self._argv, self._kinds = argv, dict(_files_in(argv))
        self._main = _script_run_by(argv, self._kinds)
        for path, kind in list(self._kinds.items()):
            self._kinds = dict(_files_named_in(path, kind)) | self._kinds
        self._readings = {path: self._read(path) for path in self._kinds}
        self._unconfirmed = {path: self._readings[path] for path in self._kinds.keys() - self._main}
        self.confirmed: dict[str, str] = {}

    def digests(self) -> dict[str, str]:
        """Of every file, as it is now. Only one that has been written to is read again."""
        return self._digests_of(self._kinds)

    def certain(self) -> dict[str, str]:
        """Those that may be pinned."""
        return self._digests_of(self._main) | self.confirmed

    def mention(self, word: str) -> bool:
        """Whether the command line has it, or any of these files or the modules they import."""
        paths = {path for reading in self._readings.values() for path in reading.signatures}
        texts = chain(self._argv, (_text_of(path, "") or "" for path in paths))
        return any(word in text for text in texts)

    def watch(self) -> Callable[[], None]:
        """Before an attempt. Call what it returns if that completes.

        What the attempt has left alone is no output of the command's, so it is confirmed as it
        was when the run began. A cache is left alone after it was written, so it gets one chance.
        """
        before = {path: self._reading_of(path) for path in list(self._unconfirmed)}

        def confirm() -> None:
            for path, reading in before.items():
                if reading.is_current or self._kinds[path] not in _BY_HAND:
                    first = self._unconfirmed.pop(path, None)
                    if first and (first.is_current or self._kinds[path] in _BY_HAND):
                        self.confirmed |= first.digests

        return confirm

    def _reading_of(self, path: str) -> _Reading:
        if not self._readings[path].is_current:
            self._readings[path] = self._read(path)
        return self._readings[path]

    def _digests_of(self, paths: Iterable[str]) -> dict[str, str]:
        digests = {"the runner": "a command"}
        for path in paths:
            digests |= self._reading_of(path).digests
        return digests

    def _read(self, path: str) -> _Reading:
        kind, signatures, name = self._kinds[path], {path: _signature(path)}, _name_of(path)
        if kind in ("py", "pyw"):
            further = os.environ.get("PYTHONPATH", "").split(os.pathsep)
            modules = Modules([os.path.dirname(os.path.realpath(path)), os.getcwd(), *further])
            if script := modules.in_file(path, os.path.dirname(name).replace("/", ".")):
                (tracer := self._tracer(modules)).read_whole(name, script)
                found = tracer.digests()
                named = {key if key == name else f"{key} in {name}": found[key] for key in found}
                return _Reading(named, {f: _signature(f) for f in modules.files} | signatures)
        try:
            if (text := _text_of(path, kind)) is not None:
                keyless = text if kind in _PROSE else mask_text(text)  # rotating one is no change
                return _Reading({name: text_digest(keyless)}, signatures)
            with open(path, "rb") as file:
                return _Reading({name: file_digest(file, "sha256").hexdigest()[:16]}, signatures)
        except OSError:
            return _Reading({}, signatures)


def _files_in(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each script or settings file and its kind. It may be part of a word, as of a shell's line."""
    previous = program = ""
    for word in words:
        pieces = [word] if os.path.isfile(word) else re.findall(r">|[^\s=;&|<>'\"]+", word[:4096])
        for piece in pieces:
            if not previous and _extension(piece) in _SCRIPTS and not os.path.exists(piece):
                paths = [shutil.which(piece) or piece]
            else:
                paths = _forms_of(piece) if re.fullmatch(_INTERPRETER, program) else [piece]
            for path in paths:
                if (kind := _kind(path, program, previous)) is not None:
                    yield path, kind
            previous, program = piece, program if piece.startswith("-") else piece


def _files_named_in(script: str, kind: str) -> Iterator[tuple[str, str]]:
    """The settings that a script names, and the scripts too where its imports are not traced."""
    if kind not in _SCRIPTS:
        return
    is_python = kind in ("py", "pyw")
    wanted = _BY_HAND if is_python else _BY_HAND + _SCRIPTS
    text = _text_of(script, "" if is_python else kind) or ""
    for name in sorted(set(re.findall(r"[\w./-]++", text))):
        if _extension(name) in wanted:
            for path in (name, os.path.join(os.path.dirname(script), name.lstrip("/"))):
                if found := _kind(path := os.path.normpath(path), "", ""):
                    yield path, found


def _forms_of(word: str) -> list[str]:
    """What an interpreter may run when it is given this: a file, a folder or a module."""
    module = word.replace(".", "/")
    return [word, f"{word}/__main__.py", f"{module}.py", f"{module}/__main__.py"]


def _kind(path: str, program: str, previous: str) -> str | None:
    """The extension that tells its language, or None if it is no script and no setting."""
    if not (signature := _signature(path)):
        return None
    if (extension := _extension(path)) in _SCRIPTS:
        return extension
    if extension in _SETTINGS:
        names = [previous] if extension in _BY_HAND else [previous, Path(path).stem]
        is_output = any(re.fullmatch(_OUTPUT, name) for name in names)
        return None if is_output or signature[0] > _LARGEST_TEXT else extension
    if re.fullmatch(_INTERPRETER, program):
        return _language_of(os.path.basename(program))
    is_program = extension == "exe" if os.name == "nt" else os.access(path, os.R_OK | os.X_OK)
    if not is_program or not os.path.dirname(path) or re.fullmatch(_INTERPRETER, path):
        return None
    with open(path, "rb") as file:
        first = file.readline(200).decode("latin-1")
    if first.startswith("#!"):
        return _language_of(first)
    return None if os.path.isabs(path) else ""  # an installed program is not the user's code


def _language_of(interpreter: str) -> str:
    is_python = re.search(r"(?i)\bpy(thon|py|\b)", interpreter)
    return "py" if is_python else "sh" if re.search(r"sh\b", interpreter) else ""


def _script_run_by(argv: Sequence[str], kinds: dict[str, str]) -> list[str]:
    """The first file, if the command begins with it or gives it to an interpreter."""
    words = [word for word in argv if not word.startswith("-")]
    for before, word in zip(["python", *words], words, strict=False):
        if found := [name for name in _forms_of(word) if name in kinds]:
            return found if re.fullmatch(_INTERPRETER, before) else []
    return []


def _text_of(path: str, kind: str) -> str | None:
    """Without comments, blank lines and line ends. None if it is no text, or is large."""
    try:
        if os.path.getsize(path) > _LARGEST_TEXT:
            return None
        text = Path(path).read_text("utf-8-sig", "surrogateescape")
    except OSError:
        return None
    if kind not in _AS_WRITTEN:
        from pygments.lexers import get_lexer_by_name  # slow to import
        from pygments.token import Comment

        is_code = (Comment.Preproc, Comment.PreprocFile).__contains__
        tokens = get_lexer_by_name(_ALIASES.get(kind, kind)).get_tokens(text)
        text = "".join(
            each if token not in Comment or is_code(token) else "\n" * each.endswith("\n")
            for token, each in tokens
        )
    return "\n".join(filter(None, map(str.rstrip, text.split("\n"))))


def _extension(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()


def _name_of(path: str) -> str:
    """The same in any clone, on any system."""
    return os.path.basename(path) if os.path.isabs(path) else Path(path).as_posix()


def _signature(path: str) -> _Signature:
    try:
        found = os.stat(path)
    except (OSError, ValueError):  # ValueError: a NUL in the path
        return None
    regular = stat.S_ISREG(found.st_mode)
    return (found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns) if regular else None
