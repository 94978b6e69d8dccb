"""A section's results as a Markdown table. A row is a dict of cells by their column's heading."""

from math import inf
from statistics import median

TEN_TIMES = 12  # what ten times the work may cost, with room for noise


def in_turns(*timers, rounds, warm_up=False):
    """Call each timer once a round, and return the seconds that each one gave."""
    turns = [[timer() for timer in timers] for _ in range(rounds + warm_up)]
    return list(zip(*turns[warm_up:], strict=True))


def ratio(work, beside, ours, theirs, target=None, *, rate=False):
    """`ours` and `theirs` are seconds, in pairs. The ratio is of their times, or of their rates."""
    value = median(b / a if rate else a / b for a, b in zip(ours, theirs, strict=True))
    missed = target is not None and not (value >= target if rate else value <= target)
    return {
        "Work": work,
        "Time": duration(median(ours)),
        "Beside": beside,
        "Rate" if rate else "Ratio": marked(f"{float(f'{value:.3g}'):g}×", missed),
        "Target": "" if target is None else f"{'≥' if rate else '≤'}{target:g}×",
    }


def memory(megabytes, most=None):
    """The cell for a peak, which should stay under `most`."""
    if most is None:
        return f"{megabytes:.0f} MB"
    return marked(f"{megabytes:.0f} MB", megabytes >= most) + f" (<{most})"


def marked(text, missed):
    return f"**{text}**" if missed else text


def duration(seconds):
    if seconds == inf:
        return "**timed out**"
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def show(rows):
    """Print the rows, without the columns that none of them fills."""
    rows = list(rows)
    headings = dict.fromkeys(heading for row in rows for heading in row)
    headings = [heading for heading in headings if any(row.get(heading) for row in rows)]
    lines = [headings, *([row.get(heading, "") for heading in headings] for row in rows)]
    head, *body = (f"| {' | '.join(cells)} |" for cells in lines)
    print(head, "|---" * len(headings) + "|", *body, sep="\n", flush=True)
