"""Breaking a guard in a copy of the project, to see that a test notices."""

import contextlib
import json
import os
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.support.processes import ROOT, WINDOWS


class Edit(NamedTuple):
    """In the file at `path`, the one place that reads `old` becomes `new`."""

    path: str
    old: str
    new: str

    def applied(self, root):
        text = (root / self.path).read_text(encoding="utf-8")
        if (count := text.count(self.old)) != 1 or self.old == self.new:
            raise LookupError(f"the edit did not land: {self.path} has {count} of {self.old!r}")
        return text.replace(self.old, self.new)


class Control(NamedTuple):
    """A fault, the test that must fail by assertion, and the edits that make the fault."""

    fault: str
    test: str
    edits: list[Edit]


class Copy:
    """The project in an empty folder, with a Python of its own that can import no other onetake."""

    def __init__(self, folder):
        self.root = folder.resolve()
        junk = shutil.ignore_patterns("__pycache__")
        for name in ("src", "tests", "examples", "docs"):
            shutil.copytree(ROOT / name, self.root / name, ignore=junk)
        for name in ("pyproject.toml", "README.md", "CHANGELOG.md"):  # some tests run the manual
            shutil.copy(ROOT / name, self.root)
        home = self.root / "venv"
        venv.create(home, symlinks=not WINDOWS)
        paths = sysconfig.get_paths("venv", vars={"base": home, "platbase": home})
        self.python = str(Path(paths["scripts"], "python"))
        # Python reads no .pth file in a folder that is named this way, so no editable install.
        folders = [str(self.root / "src"), *site.getsitepackages()]
        Path(paths["purelib"], "copy.pth").write_text("\n".join(folders))
        where = self._run("-c", "import onetake; print(onetake.__file__)")
        assert Path(where.strip()).is_relative_to(self.root), where

    @contextlib.contextmanager
    def broken(self, edits):
        originals = {edit.path: (self.root / edit.path).read_text("utf-8") for edit in edits}
        try:
            for edit in edits:
                self._write(edit.path, edit.applied(self.root))
            yield
        finally:
            for path, text in originals.items():
                self._write(path, text)

    def outcomes(self, tests, *, timeout_s=120):
        """How each test ends, in a word of `verdicts.py`, and all that pytest printed."""
        report = self.root / "verdicts.json"
        report.unlink(missing_ok=True)
        options = ["-q", "--tb=short", f"--timeout={timeout_s}", f"--basetemp={self.root / 'tmp'}"]
        output = self._run("-m", "pytest", "-p", "tests.controls.verdicts", *options, *tests)
        self._end_orphans()
        found = json.loads(report.read_text()) if report.exists() else {}
        return [found.get(test, "did not run to its end") for test in tests], output

    def _write(self, path, text):
        (self.root / path).write_text(text, encoding="utf-8")
        # Bytecode would pass for current after an edit of the same size in the same second.
        shutil.rmtree((self.root / path).with_name("__pycache__"), ignore_errors=True)

    def _run(self, *words):
        unwanted = ("PYTHON", "PYTEST")
        env = {name: text for name, text in os.environ.items() if not name.startswith(unwanted)}
        done = subprocess.run(
            [self.python, *words], cwd=self.root, env=env, input=b"", capture_output=True
        )
        return (done.stdout + done.stderr).decode(errors="replace")

    def _end_orphans(self):
        """A broken guard may leave processes behind. Only this copy's have its Python."""
        for process in psutil.process_iter(["cmdline"]):
            if (process.info["cmdline"] or [])[:1] == [self.python]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
