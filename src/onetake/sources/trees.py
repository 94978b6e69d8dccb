"""Which files of a folder hold its records: its own, or those in the folders below it."""

import glob
import shlex
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from onetake.errors import InputError
from onetake.sources import files
from onetake.sources.fields import has_score
from onetake.sources.formats import read_record_file, suffix
from onetake.sources.layout import Layout
from onetake.sources.lookup import is_file, is_folder, matches
from onetake.text import listed, notice


def record_files(folder: Path, entries: list[Path], layout: Layout) -> list[Path]:
    """One notice tells of all that is left out."""
    own = [entry for entry in entries if _is_json(entry)]
    inner = (files.walk(entry, files.Excluded()) for entry in entries if is_folder(entry))
    groups = _by_name(file for each in inner for _, file in each if _is_json(file))
    if not own:  # some tools keep each result in a hidden file; `._` is macOS's
        hidden = _by_name(filter(is_file, set(matches(folder, ["**", ".[!_]*.json"]))))
        if len(_largest(hidden)) > len(_largest(groups)):
            return _largest(hidden)
    scored = [alike for alike in groups if _any_scored(alike, layout)]
    if own and not _are_summaries(folder, own, _largest(scored), layout):
        chosen, left = own, [str(entry) for entry in entries if not _is_json(entry)]
    else:
        # Such as the config.json beside each result.
        clutter = {alike[0].name for alike in groups if scored and alike[1:]}
        clutter -= {alike[0].name for alike in scored}
        chosen = [file for alike in groups if alike[0].name not in clutter for file in alike]
        left = [str(entry) for entry in entries if not is_folder(entry)] + sorted(clutter)
    if left and chosen is not own:
        notice(f"reading the records in the folders below {folder}, and not {listed(left)}")
    elif left:
        kind = "are not .json files" if left[1:] else "is not a .json file"
        notice(f"leaving out {listed(left, most=3) if left[1:] else left[0]}, which {kind}")
    return chosen


def _are_summaries(folder: Path, own: list[Path], results: list[Path], layout: Layout) -> bool:
    """Whether the folder's own files only tell of the run whose results lie below."""
    if twins := [file for file in own if results and file.name == results[0].name]:
        mine, theirs = (set(_first(file, layout)) for file in (twins[0], results[0]))
        if not (mine <= theirs or theirs <= mine):
            return True
    if len(results) <= len(own):
        return False
    if not _any_scored(own, layout):
        return True
    if twins:  # copies of its own records
        return False
    start = Path(glob.escape(str(folder)))
    raise InputError(
        f"{folder} has scores in its own files, such as {own[0].name}, and in "
        f"{len(results):,} files below it named {results[0].name}. For those below, give "
        f"{shlex.quote(str(start / '*' / '**' / glob.escape(results[0].name)))} as the source; "
        f"for its own, {shlex.quote(str(start / '*.json'))}."
    )


def _by_name(paths: Iterable[Path]) -> list[list[Path]]:
    ordered = sorted(paths, key=lambda path: (path.name, path))
    return [list(alike) for _, alike in groupby(ordered, lambda path: path.name)]


def _largest(groups: list[list[Path]]) -> list[Path]:
    return max(groups, key=len, default=[])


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
