"""What all runners together have recorded, and how a run's end shows it."""

import sys
from collections.abc import Iterable

from onetake import AttemptRecord, Registry
from onetake.text import quoted


def counted_attempts(registry: Registry, participant: str) -> list[AttemptRecord]:
    """The completed trials that a summary counts: no replay, and nothing on a retired item."""
    attempted = {item.id for item in registry.summary(participant).items if item.attempts}
    records = [each for each in registry.iter_history(participant) if each.item in attempted]
    # An item that was retired and mended has the same id, and a later key.
    keys = dict(sorted((each.item, each.item_key) for each in records))
    completed = (each for each in records if each.status == "completed" and each.trial)
    return [each for each in completed if each.item_key == keys[each.item]]


def foreign_results(tool: str, records: Iterable[AttemptRecord]) -> str | None:
    """Why the tool's figures cannot be had, if some results lack what it needs for them."""
    count = sum(not (isinstance(each.result, dict) and tool in each.result) for each in records)
    return f"{count:,} of the results were imported or recorded in another way" if count else None


def describe_pool(
    participant: str,
    done: int,
    wanted: int,
    unit: str,
    figures: Iterable[tuple[str, object]],
    why_none: str | None,
) -> str:
    """The pool's progress and the tool's own figures, one to a line."""
    lines = [f"onetake: {quoted(participant)} has {done:,} of {wanted:,} {unit}, from all runners."]
    shown = [(name, f"{v:.6g}" if isinstance(v, float) else v) for name, v in figures]
    if why_none:
        lines.append(f"The tool's own figures are not shown: {why_none}. See `onetake summary`.")
    elif shown:
        lines[0] += " The whole pool:" if done == wanted else " So far, and not final:"
        width = max(len(name) for name, _ in shown)
        lines += [f"  {name:{width}}  {value}" for name, value in shown]
    return "\n".join(lines)


def show(text: str) -> None:
    """Print, even where the console's code page lacks a letter of some name."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
