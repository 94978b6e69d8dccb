"""Which files of a folder hold its records: its own, or those in the folders below it."""

import glob
import shlex
from collections import defaultdict
from pathlib import Path

from onetake.errors import InputError
from onetake.sources import files
from onetake.sources.formats import read_record_file, suffix
from onetake.sources.layout import Layout
from onetake.sources.lookup import is_file, is_folder, matches
from onetake.sources.vocabulary import has_score
from onetake.text import listed, notice


def record_files(folder: Path, entries: list[Path], layout: Layout) -> list[Path]:
    """One notice tells of all that is left out."""
    own = [entry for entry in entries if _is_json(entry)]
    by_name: dict[str, list[Path]] = defaultdict(list)
    for entry in filter(is_folder, entries):
        for _, file in files.walk(entry, files.Excluded()):
            if _is_json(file):
                by_name[file.name].append(file)
    common = max(by_name.values(), key=len, default=[])
    if not own and len(hidden := _hidden_records(folder)) > len(common):
        return hidden
    if own and len(common) < 2 and not (common and folder / common[0].name in own):
        below = []
    else:
        scored = {name for name, alike in by_name.items() if _any_scored(alike, layout)}
        # Such as the config.json beside each result.
        clutter = {name for name in by_name.keys() - scored if scored and by_name[name][1:]}
        below = [file for name in by_name if name not in clutter for file in by_name[name]]
        if own and not _are_summaries(own, [by_name[name] for name in sorted(scored)], layout):
            below = []
    if below:
        if left := [str(file) for file in own] + sorted(clutter):
            notice(f"reading the records in the folders below {folder}, and not {listed(left)}")
        entries = [entry for entry in entries if not is_folder(entry)]
    others = [str(entry) for entry in entries if not _is_json(entry)]
    advice = ""
    if common and not below:
        pattern = Path(glob.escape(str(folder)), "*", "**", "*.json")
        advice = f". If the records are those below it, import {shlex.quote(str(pattern))}"
    if others[1:]:
        notice(f"leaving out {listed(others, most=3)}, which are not .json files{advice}")
    elif others:
        notice(f"leaving out {others[0]}, which is not a .json file{advice}")
    return below or own


def _hidden_records(folder: Path) -> list[Path]:
    """The hidden files of the commonest name: some tools keep each result in one."""
    by_name: dict[str, list[Path]] = defaultdict(list)
    for file in filter(is_file, set(matches(folder, ["**", ".[!_]*.json"]))):  # `._` is macOS's
        by_name[file.name].append(file)
    return max((by_name[name] for name in sorted(by_name)), key=len, default=[])


def _are_summaries(own: list[Path], scored: list[list[Path]], layout: Layout) -> bool:
    """Whether the folder's own files only tell of the run whose results lie below."""
    results = max(scored, key=len, default=[])
    if twins := [file for file in own if results and file.name == results[0].name]:
        mine, theirs = (set(_first(file, layout)) for file in (twins[0], results[0]))
        if not (mine <= theirs or theirs <= mine):
            return True
    return len(results) > len(own) and not _any_scored(own, layout)


def _any_scored(paths: list[Path], layout: Layout) -> bool:
    return any(has_score(_first(path, layout)) for path in paths)


def _first(path: Path, layout: Layout) -> dict[str, object]:
    try:
        data = next((row.data for row in read_record_file(str(path), layout)), None)
    except InputError:  # which is raised again if the file is chosen
        return {}
    return data if isinstance(data, dict) else {}


def _is_json(path: Path) -> bool:
    return suffix(str(path)) == ".json" and is_file(path)
