"""What a run says at its end: the counts, each error, and why it stopped."""

import textwrap
from dataclasses import replace

from onetake.masking import mask_data
from onetake.runner import folders
from onetake.runner.answers import NEVER_HAD_ONE, NO_FOLDER
from onetake.runner.options import Options
from onetake.runner.result import Failure, RunResult
from onetake.text import counted, notice, quoted, shortened

_MOST_ERRORS = 10
_STDERR_LINES = 15


def left_undone(result: RunResult) -> bool:
    """Whether the run did less than was asked. It then reports that itself."""
    return bool(result.errors) or result.ending not in ("complete", "limit")


def explained(result: RunResult, options: Options) -> RunResult:
    counts = _counts(result, "judgement" if options["request"].scorer else "attempt")
    return replace(result, _said=" ".join(filter(None, (counts, _ending(result, options)))))


def report(result: RunResult) -> None:
    shown = result.errors[-_MOST_ERRORS:]
    if unshown := len(result.errors) - len(shown):
        kinds = {"judgements" if each.scorer else "attempts" for each in result.errors[:unshown]}
        what = " and ".join(sorted(kinds))
        notice(f"{unshown:,} earlier {what} did not complete either. `onetake log` lists them.")
    for failure in shown:
        notice(_describe(failure))
    if last_error := next((each for each in reversed(shown) if each.status == "error"), None):
        _show_stderr(last_error)
    notice(result._said)


def _describe(failure: Failure) -> str:
    scorer = f"the scorer {failure.scorer!r}, " if failure.scorer else ""
    text = (
        f"{quoted(failure.item)}, attempt {failure.number}, {scorer}{failure.status}: "
        f"{shortened(mask_data(failure.reason), 600)}"
    )
    if failure.folder and failure.folder.exists():
        text += f"\n  its output is in {failure.folder}"
    return text


def _show_stderr(failure: Failure) -> None:
    text = folders.tail(failure.folder / folders.STDERR, 4000) if failure.folder else ""
    if lines := mask_data(text).splitlines()[-_STDERR_LINES:]:
        indented = textwrap.indent("\n".join(lines), "  | ")
        notice(f"the stderr of {quoted(failure.item)} ends with:\n{indented}")


def _counts(result: RunResult, what: str) -> str:
    if not result.started:
        return ""
    others = {"failed": result.failed, "aborted": result.aborted, "too late to count": result.late}
    rest = "".join(f", {count:,} {word}" for word, count in others.items() if count)
    return f"{counted(result.started, what)}: {result.completed:,} completed{rest}."


def _ending(result: RunResult, options: Options) -> str:
    match result.ending:
        case "complete" if not result.started and (scorer := options["request"].scorer):
            return f"{scorer!r} has judged all that {quoted(result.participant)} has completed."
        case "settled" if found := result.comparison:
            what = f"{quoted(found.a)} is {found.verdict} than {quoted(found.b)}"
            if margin := found.gate.margin:
                side = "above" if found.gate.passed else "below"
                what = f"the lead of {quoted(found.a)} over {quoted(found.b)} is {side} {margin:g}"
            spared = counted(result.spared or 0, "item")
            what += "" if found.metric == "score" else f" in {found.metric}"
            return f"Settled on {counted(found.pairs, 'item')}: {what}. That spared {spared}."
        case "budget":
            return "Stopped at the budget. Run it again with a larger one to go on."
        case "complete" if not result.started:
            what = "those items" if options["items"] else "the pool"
            return (
                f"{quoted(result.participant)} has completed {what}; nothing is left to do. "
                "To play an item again, use --replay."
            )
        case "busy":
            return (
                "All that is left is reserved by other workers. --wait (wait=) would stay for it."
            )
        case "failures" if any(NO_FOLDER in (each.reason or "") for each in result.errors):
            return (
                "What is left stays open. Score each answer where its files are, or name their "
                "--store (store=) or, if the scorer needs only results, give --without-folders "
                "(without_folders=)."
            )
        case "failures" if any(each.reason == NEVER_HAD_ONE for each in result.errors):
            return "What is left stays open: those attempts have no files to judge."
        case "failures" if options["request"].max_attempts:
            return (
                "What is left has failed, in this run or as often as "
                f"--max-attempts {options['request'].max_attempts} (max_attempts=) allows. "
                "`onetake log` says how."
            )
        case "failures":
            return "What is left stays open: run the same command again to retry it."
        case "max_errors":
            return (
                f"Stopped early after {counted(options['max_errors'], 'error')} in a row. Mend the "
                "cause and run again, or go on regardless with --max-errors 0 (max_errors=0)."
            )
        case "stopped":
            return "Stopped by StopRun. Run it again to go on."
        case "interrupted":
            return "Interrupted. Run the same command again to resume."
    return ""
