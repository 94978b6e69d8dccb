"""Which history a merge keeps: what is published stays as it is, and nothing is guessed.

That is the history on the remote's default branch, and then whatever has only grown from it: on
the current branch as it was pushed, and in this clone.
"""

from typing import NoReturn

from onetake.errors import InputError
from onetake.evidence.revisions import Revisions, Side
from onetake.ledger.chain import Seal
from onetake.text import listed


def side_to_keep(git: Revisions, local: list[Side], ours: Seal, keep: str | None) -> Side:
    """`local` are the histories in the folder and in git's conflict. `ours` is the registry's."""
    if keep is not None:
        if not (named := git.at(keep) if isinstance(keep, str) else []):
            raise InputError(
                f"--keep {keep!r}: git has no export that verifies at that revision. Nothing was "
                "merged."
            )
        return _grown_from(named[0], local)
    defaults = git.default_branches()
    base = _longest(defaults)
    # Of several that may be the default, only one that this clone has pulled is safe to take.
    is_in_doubt = len({each.seal for each in defaults}) > 1
    if is_in_doubt and not (base and any(each.begins_with(base.seal) for each in local)):
        return _longest(local) or _ask_for_keep(defaults)
    for pushed in git.pushed():
        if base is None or pushed.begins_with(base.seal):
            base = pushed
    # A clone that is only behind is left to `git pull`, which refuses a folder that has changed.
    if base and len(local) == 1 and base.begins_with(local[0].seal) and base.begins_with(ours):
        return local[0]
    return _grown_from(base, local)


def _grown_from(base: Side | None, local: list[Side]) -> Side:
    heirs = [each for each in local if base is None or each.begins_with(base.seal)]
    return _longest([base, *heirs] if base else heirs) or _ask_for_keep(heirs)


def _longest(sides: list[Side]) -> Side | None:
    """The one that begins with all the others, if there is one."""
    longest = max(sides, key=lambda side: side.seal.position, default=None)
    return longest if longest and all(longest.begins_with(s.seal) for s in sides) else None


def _ask_for_keep(sides: list[Side]) -> NoReturn:
    names = dict.fromkeys(s.revision for s in sides if s.revision and s.revision[0] != ":")
    raise InputError(
        "git cannot tell which history others rely on, so nothing was merged. Name the branch or "
        f"commit to keep with --keep REF{f', such as one of: {listed([*names])}' if names else ''}."
    )
