"""Commands that store, show, correct and remove items."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagindex.cli.filters import read_lines
from tagindex.cli.inputs import add_dry_run, add_files, dry_run, given_items, require_one
from tagindex.cli.opening import creating, reading, writing
from tagindex.cli.output import Output, stored_rows
from tagindex.cli.parsing import Parser, text
from tagindex.cli.terminal import say
from tagindex.wording import counted

if TYPE_CHECKING:
    from tagindex.api import Ingested, TagApi
    from tagindex.items import Items


def register(parser: Parser) -> None:
    command = parser.command("ingest", ingest, computes=True)
    add_files(command, required=True)
    add_dry_run(command)

    parser.command("get", get).add_argument("ids", nargs="+", type=text, metavar="ID")

    command = parser.command("delete", delete, prints=False)
    command.add_argument("ids", nargs="*", type=text, metavar="ID")
    command.add_argument("--ids-file", type=Path, metavar="FILE", help="One id a line.")

    command = parser.command("feedback", feedback, prints=False)
    command.add_argument("id", type=text, metavar="ID", help="A stored item.")
    for flag, meaning in (
        ("--accept", "Make this one of the item's own tags. Repeats."),
        ("--reject", "Never suggest this tag for the item again. Repeats."),
    ):
        command.add_argument(
            flag, action="append", default=[], type=text, metavar="TAG", help=meaning
        )


def ingest(args: Namespace) -> None:
    """Add or replace items by id, and print the tags assigned to them.

    DIR is created if need be. Either every item is stored or none is.
    """
    if args.dry_run:
        return dry_run(args)
    with creating(args.folder) as (api, keep):
        batches = load_files(args, api)
        keep()
        output, count = Output(args), 0
        for ids, suggested in batches:
            count += len(ids)
            if suggested is not None:
                output.results(ids, suggested)
    say(f"Stored {counted(count, 'item')} in {args.folder}.")


def load_files(args: Namespace, api: "TagApi") -> Iterator["Ingested"]:
    """Stores the files' items. They are durable once this returns."""
    from tagindex.progress import progress_bar

    def batches() -> Iterator["Items"]:
        count = 0
        with progress_bar() as progress:
            for items in given_items(args):
                yield items
                count += len(items)
                progress("reading", count, 0)

    return api.ingest_all(batches())


def get(args: Namespace) -> None:
    """Show stored items: their content, tags, suggestions and code."""
    from tagindex.exporters.records import stored_records

    with reading(args.folder) as api:
        items, stored = api.get(args.ids)
    rejected = items.rejected or [[]] * len(items)
    Output(args).records(
        (
            record | {"rejected": rejected[row]} | _content(items, row)
            for row, record in enumerate(stored_records(stored))
        ),
        lambda record: [{**row, "text": record.get("text")} for row in stored_rows(record)],
    )


def delete(args: Namespace) -> None:
    """Remove items for good. An id that is not stored is passed over."""
    require_one(args, **{"ID": args.ids, "ids-file": args.ids_file})
    ids = list(dict.fromkeys(args.ids or read_lines(args.ids_file)))
    with writing(args.folder) as api:
        deleted = api.delete(ids)
    unknown = f"; {counted(len(ids) - deleted, 'id')} matched nothing" * (deleted < len(ids))
    say(f"Deleted {counted(deleted, 'item')}{unknown}.")


def feedback(args: Namespace) -> None:
    """Accept or reject tags for a stored item.

    Corrections outlast a new ingest of the item, and the next training learns from them.
    """
    if not args.accept and not args.reject:
        args.parser.error("give --accept TAG or --reject TAG")
    with writing(args.folder) as api:
        api.feedback(args.id, args.accept, args.reject)
    say(f"Accepted {counted(len(args.accept), 'tag')} and rejected {len(args.reject):,}.")


def _content(items: "Items", row: int) -> dict[str, Any]:
    """One item's content as JSON Lines input has it."""
    content: Any = items.content
    if isinstance(content, list):
        return {"text": content[row]}
    if not hasattr(content, "indptr"):
        return {"vector": content[row].tolist()}
    own = content[[row]]
    return {"sparse": {"indices": own.indices.tolist(), "values": own.data.tolist()}}
