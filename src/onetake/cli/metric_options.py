"""The options that choose a metric and the items that it is read over."""

import argparse
from typing import Any

from onetake.analysis.doubt import ALLOWABLE
from onetake.cli.common import add_where_option, where_from


def add_metric_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--metric",
        metavar="M",
        help="score, duration, a number in the result by its dotted path, or a scorer "
        "(default: score or, where no attempt has one, the first scorer)",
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
    add_where_option(parser, "only those items")


def add_allow_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow",
        choices=ALLOWABLE,
        nargs="+",
        action="extend",
        default=[],
        metavar="KIND",
        help="do not take these items at their worst: failed, restarted, contested, retired; "
        "unfinished lets a gate judge part of the pool",
    )


def metric_options(args: argparse.Namespace) -> dict[str, Any]:
    """As keywords of `Registry.summary` and `Registry.compare`."""
    names = ("metric", "lower_is_better", "higher_is_better", "by", "cluster")
    return {name: getattr(args, name) for name in names} | {"where": where_from(args)}
