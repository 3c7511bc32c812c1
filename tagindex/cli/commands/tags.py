"""Commands that list and edit the vocabulary. An edit takes effect on the next call."""

from argparse import Namespace
from typing import TYPE_CHECKING

from tagindex.cli.filters import add_filter, tag_filter
from tagindex.cli.inputs import add_files, given_items
from tagindex.cli.opening import reading, writing
from tagindex.cli.output import Output, Record, short_code
from tagindex.cli.parsing import Parser, text
from tagindex.cli.terminal import say
from tagindex.errors import InvalidInput

if TYPE_CHECKING:
    from tagindex.api import TagInfo


def register(parser: Parser) -> None:
    tags = parser.group("tags", "List, add, rename, merge and block tags.")
    tags.command("list", list_tags).add_argument(
        "--state", choices=("active", "blocked", "waiting"), help="Only the tags in this state."
    )

    command = tags.command("related", related)
    command.add_argument("tag", type=text, metavar="TAG")
    command.add_argument("--top-k", type=int, default=10, metavar="K", help="Default: 10.")
    add_filter(command)

    command = tags.command("add", add, computes=True)
    command.add_argument("tag", type=text, metavar="TAG")
    add_files(command, required=True)

    for run, names in (
        (rename, ("OLD", "NEW")),
        (merge, ("FROM", "INTO")),
        (block, ("TAG",)),
        (unblock, ("TAG",)),
    ):
        command = tags.command(run.__name__, run, prints=False)
        for name in names:
            command.add_argument(name, type=text)


def list_tags(args: Namespace) -> None:
    """List every tag with its count, code and state."""
    with reading(args.folder) as api:
        _show(args, [tag for tag in api.list_tags() if args.state in (None, tag.state)])


def related(args: Namespace) -> None:
    """List the tags nearest to a tag."""
    with reading(args.folder) as api:
        hits = api.related_tags(args.tag, args.top_k, **tag_filter(args, api))
    Output(args).records(hit._asdict() | {"version": hits.version} for hit in hits[0])


def add(args: Namespace) -> None:
    """Learn a new tag from a few example items, without retraining.

    The examples are stored as items that have the tag.
    """
    from tagindex.items import Items

    examples = list(given_items(args, expect_tags=False))
    if not examples:
        raise InvalidInput(f"{args.files[0]} holds no examples")
    with writing(args.folder) as api:
        _show(args, [api.add_tag(args.tag, Items.join(examples))])


def rename(args: Namespace) -> None:
    """Give a tag a new name. The old one still works on input."""
    with writing(args.folder) as api:
        api.rename_tag(args.OLD, args.NEW)
    say(f"Renamed {args.OLD!r} to {args.NEW!r}.")


def merge(args: Namespace) -> None:
    """Make one tag part of another. The old name still works on input."""
    with writing(args.folder) as api:
        api.merge_tags(args.FROM, args.INTO)
    say(f"Merged {args.FROM!r} into {args.INTO!r}.")


def block(args: Namespace) -> None:
    """Stop suggesting a tag."""
    with writing(args.folder) as api:
        api.block_tag(args.TAG)
    say(f"Blocked {args.TAG!r}.")


def unblock(args: Namespace) -> None:
    """Suggest a blocked tag again."""
    with writing(args.folder) as api:
        api.unblock_tag(args.TAG)
    say(f"Unblocked {args.TAG!r}.")


def _show(args: Namespace, tags: list["TagInfo"]) -> None:
    def rows(record: Record) -> list[Record]:
        return [{**record, "code": short_code(record["code"]), "aliases": list(record["aliases"])}]

    Output(args).records(
        (tag._asdict() | {"code": tag.code and tag.code.hex()} for tag in tags), rows
    )
