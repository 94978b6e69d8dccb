"""Options and output that the registry's commands share."""

import argparse
import json
import re
import sys
from typing import Any

from onetake.cli.layout_options import add_layout_options, layout_from
from onetake.errors import InputError
from onetake.registry import Registry
from onetake.sources.fields import one_id_field
from onetake.text import printable


def add_registry_argument(
    parser: argparse.ArgumentParser, *, or_export: bool = False, **how: Any
) -> None:
    what = "a registry's or an export's folder" if or_export else "a folder"
    parser.add_argument(
        "registry", metavar="REGISTRY", help=f"{what}, or postgresql://...?registry=NAME", **how
    )


def add_json_option(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_item_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    """`--items`, and how to read it."""
    parser.add_argument(
        "--items",
        metavar="SOURCE",
        required=required,
        help="a folder, a glob, a file (ids, CSV, TSV, JSON, JSON Lines; may be gzipped) or -",
    )
    ids = parser.add_mutually_exclusive_group()
    ids.add_argument("--id-field", metavar="F", help="the field that holds each row's id")
    ids.add_argument("--id-fields", metavar="A,B", help="several fields, joined by / into an id")
    ids.add_argument("--id-hash", metavar="F", help="for rows with no id: use a digest of field F")
    add_layout_options(parser)


def add_pool_options(parser: argparse.ArgumentParser, *, required: bool = False) -> None:
    """All that it takes to make a registry."""
    add_item_options(parser, required=required)
    parser.add_argument("--lower-is-better", action="store_true", help="a lower score is better")


def add_manifest_options(parser: argparse.ArgumentParser) -> None:
    """Which rows of `--items` to take, and their files. `manifest_options` reads these."""
    add_where_option(
        parser, "take only those rows of --items, or without that, those items of the pool"
    )
    add = parser.add_argument
    add("--path-field", metavar="F", help="the field with each row's file, relative to --items")
    add("--sha256-field", metavar="F", help="the field with the SHA-256 that the file must have")


def add_where_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--where",
        metavar="FIELD=VALUE",
        nargs="+",
        action="extend",
        help=f"{purpose}; a field that is given twice may have either value",
    )


def where_from(args: argparse.Namespace) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in args.where or ():
        # A field may hold an = of its own, as in tags.[name=level].value
        if not (parts := re.fullmatch(r"((?:\[[^\]]*\]|[^=])+?)=(.*)", condition, re.DOTALL)):
            raise InputError(f"--where takes FIELD=VALUE, as in split=test, not {condition!r}.")
        where.setdefault(parts[1], []).append(parts[2])
    return where


def manifest_options(args: argparse.Namespace) -> dict[str, Any]:
    """As keywords of `Registry` and `Registry.add`."""
    return {
        "where": where_from(args),
        "path_field": args.path_field,
        "sha256_field": args.sha256_field,
    }


def open_registry(args: argparse.Namespace, **options: Any) -> Registry:
    """Open the registry of a command with the pool and manifest options, making it if need be."""
    manifest = manifest_options(args)
    manifest["where"] = manifest["where"] if args.items else None  # or else it is the run's
    return Registry(
        args.registry,
        items=args.items,
        lower_is_better=args.lower_is_better,
        **options,
        **reading(args),
        **manifest,
    )


def reading(args: argparse.Namespace) -> dict[str, Any]:
    id_field = one_id_field(args.id_field, args.id_fields)
    return {"id_field": id_field, "id_hash": args.id_hash, "layout": layout_from(args)}


def print_json(value: object) -> None:
    sys.stdout.writelines(json.JSONEncoder(indent=2, allow_nan=False).iterencode(value))
    sys.stdout.write("\n")


def say(*lines: str) -> None:
    """Print lines that may hold users' text."""
    for line in lines:
        print(printable(line))
