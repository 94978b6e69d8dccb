"""The options that choose a metric and the items that it is read over."""

import argparse
from typing import Any

from onetake.errors import InputError


def add_metric_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        metavar="M",
        help="score, duration, a number in the result by its dotted path, or a scorer "
        "(default: score or, where no attempt has one, the newest scorer)",
    )
    direction = parser.add_mutually_exclusive_group()
    for word in ("lower", "higher"):
        direction.add_argument(
            f"--{word}-is-better",
            action="store_true",
            default=None,
            help=f"a {word} value of the metric is better",
        )
    parser.add_argument(
        "--by", metavar="FIELD", help="also each value of a field of the item's row, or the result"
    )
    parser.add_argument(
        "--cluster", metavar="FIELD", help="intervals that allow for items related by this field"
    )
    parser.add_argument(
        "--where",
        metavar="FIELD=VALUE",
        nargs="+",
        action="extend",
        help="only those items; a field that is given twice may have either value",
    )


def metric_options(args: argparse.Namespace) -> dict[str, Any]:
    """As keywords of `Registry.summary` and `Registry.compare`."""
    where: dict[str, list[str]] = {}
    for condition in args.where or ():
        name, equals, value = condition.partition("=")
        if not name or not equals:
            raise InputError(f"--where takes FIELD=VALUE, as in split=test, not {condition!r}.")
        where.setdefault(name, []).append(value)
    names = ("metric", "lower_is_better", "higher_is_better", "by", "cluster")
    return {name: getattr(args, name) for name in names} | {"where": where}
