"""The items that a command is given: files, standard input or `--text`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tagindex.cli.output import Output
from tagindex.cli.parsing import Parser, add_fields, given_fields, text
from tagindex.cli.terminal import warn
from tagindex.readers import ReadOptions, read_items

if TYPE_CHECKING:
    from tagindex.items import Items


def add_files(parser: Parser, *, required: bool, texts: bool = False) -> None:
    parser.add_argument(
        "files",
        nargs="+" if required else "*",
        metavar="FILE",
        help="Items, in the format that the name gives. `-` is standard input.",
    )
    if texts:
        parser.add_argument(
            "--text", action="append", type=text, help="One item's text, in place of FILE. Repeats."
        )
    add_fields(parser, "reading files", ReadOptions)


def add_dry_run(parser: Parser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="Show what the files hold, and change nothing."
    )


def require_one(args: Namespace, **sources: object) -> None:
    """Exactly one of the named arguments must have been given."""
    if sum(value not in (None, []) for value in sources.values()) != 1:
        *others, last = (name if name.isupper() else f"--{name}" for name in sources)
        args.parser.error(f"give either {', '.join(others)} or {last}")


def given_items(
    args: Namespace, *, ignore_tags: bool = False, expect_tags: bool = True
) -> Iterator["Items"]:
    """Batches in input order. What the reader noticed is said after the last."""
    if texts := getattr(args, "text", None):
        from tagindex.items import Items

        yield Items.of(range(1, len(texts) + 1), texts)
        return
    if "text" in args and " " in args.files[0] and not os.path.exists(args.files[0]):  # noqa: PTH110
        args.parser.error(f"there is no file {args.files[0]!r:.60}; text goes after --text")
    reading = read_items(args.files, _options(args), ignore_tags=ignore_tags)
    from tagindex.readers.ahead import read_ahead

    # A pipe may never deliver, and a thread that waits on one could not be stopped.
    on_disk = all(Path(name).is_file() or Path(name).is_dir() for name in args.files)
    yield from read_ahead(iter(reading)) if on_disk else reading
    if not expect_tags:
        for source in reading.summary.sources:
            source.notices.pop("untagged", None)
    for notice in reading.summary.notices:
        warn(notice)


def dry_run(args: Namespace) -> None:
    found = read_items(args.files, _options(args)).dry_run().as_json()
    Output(args).details(found)


def _options(args: Namespace) -> ReadOptions:
    return ReadOptions(**given_fields(args, ReadOptions))
