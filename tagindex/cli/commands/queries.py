"""Commands that ask the active version for tags, codes or items."""

from argparse import Namespace
from typing import TYPE_CHECKING

from tagindex.cli.filters import add_filter, tag_filter
from tagindex.cli.inputs import add_files, given_items, require_one
from tagindex.cli.opening import reading
from tagindex.cli.output import Output
from tagindex.cli.parsing import Parser, text
from tagindex.errors import InvalidInput
from tagindex.options import Ranking

if TYPE_CHECKING:
    from tagindex.api import Encoded, TagApi


def register(parser: Parser) -> None:
    command = parser.command("predict", predict, computes=True)
    add_files(command, required=False, texts=True)
    add_ranking(command)

    command = parser.command("complete", complete, computes=True)
    add_files(command, required=False, texts=True)
    _add_stored_ids(command)
    command.add_argument(
        "--tag", action="append", type=text, help="A tag that each --text has already. Repeats."
    )
    add_ranking(command)

    command = parser.command("lookup", lookup, computes=True)
    add_files(command, required=False, texts=True)
    _add_stored_ids(command)
    command.add_argument("--code", metavar="HEX", help="A code, in place of FILE.")
    command.add_argument("--version", type=int, metavar="N", help="The version that gave --code.")
    command.add_argument("--radius", type=int, metavar="R", help="In bits. Default: the model's.")
    add_filter(command)

    add_files(parser.command("encode", encode, computes=True), required=False, texts=True)

    command = parser.command("search", search, computes=True)
    command.add_argument("--tag", type=text, help="Search from this tag.")
    command.add_argument("--id", type=text, help="Search from this stored item.")
    command.add_argument("--top-k", type=int, metavar="K", help="Default: 10, or all in --radius.")
    command.add_argument("--radius", type=int, metavar="R", help="Only items within R bits.")


def predict(args: Namespace) -> None:
    """Suggest tags from content alone.

    Tags in FILE are ignored, and nothing is stored.
    """
    require_one(args, FILE=args.files, text=args.text)
    with reading(args.folder) as api:
        output, options = Output(args), ranking(args, api)
        for items in given_items(args, ignore_tags=True):
            output.results(items.ids, api.predict(items.content, **options))


def complete(args: Namespace) -> None:
    """Suggest the tags that items lack, from their content and the tags they have.

    The tags they have never come back, and those that the model does not know are ignored.
    """
    require_one(args, FILE=args.files, text=args.text, id=args.id)
    if args.tag and not args.text:
        args.parser.error("--tag goes with --text")
    with reading(args.folder) as api:
        output, options = Output(args), ranking(args, api)
        if args.id:
            return output.results(args.id, api.complete_stored(args.id, **options))
        for items in given_items(args):
            known = [tags or args.tag or [] for tags in items.tags]
            output.results(items.ids, api.complete(items.content, known, **options))


def lookup(args: Namespace) -> None:
    """List every tag within a Hamming radius of an item's code, inclusive."""
    require_one(args, FILE=args.files, text=args.text, id=args.id, code=args.code)
    if (args.code is None) != (args.version is None):
        args.parser.error("--code and --version go together: a code belongs to one version")
    with reading(args.folder) as api:
        output, options = Output(args), tag_filter(args, api)
        if args.id:
            output.results(args.id, api.lookup_stored(args.id, args.radius, **options))
        elif args.code is not None:
            output.results([args.code], api.lookup_codes(_encoded(args), args.radius, **options))
        else:
            for items in given_items(args, ignore_tags=True):
                output.results(items.ids, api.lookup(items.content, args.radius, **options))


def encode(args: Namespace) -> None:
    """Print each item's binary code, in hex."""
    require_one(args, FILE=args.files, text=args.text)
    from tagindex.codes import hex_codes

    with reading(args.folder) as api:
        output = Output(args)
        for items in given_items(args, ignore_tags=True):
            version, codes = api.encode(items.content)
            rows = zip(items.ids, hex_codes(codes), strict=True)
            output.records({"id": id_, "version": version, "code": code} for id_, code in rows)


def search(args: Namespace) -> None:
    """Find the stored items nearest to a tag or to an item."""
    require_one(args, tag=args.tag, id=args.id)
    with reading(args.folder) as api:
        version, found = api.search(tag=args.tag, id=args.id, top_k=args.top_k, radius=args.radius)
    Output(args).records(
        {"id": id_, "version": version, "distance": distance} for id_, distance in found
    )


def _add_stored_ids(command: Parser) -> None:
    command.add_argument(
        "--id", action="append", type=text, help="A stored item, in place of FILE. Repeats."
    )


def add_ranking(command: Parser) -> None:
    group = command.add_argument_group(
        "ranking", "With neither --top-k nor --min-score, the model's own threshold is the cut."
    )
    group.add_argument("--top-k", type=int, metavar="K", help="The K best tags.")
    group.add_argument("--min-score", type=float, metavar="P", help="Tags at least this probable.")
    group.add_argument("--hamming-only", action="store_true", help="Rank by distance alone.")
    add_filter(command)


def ranking(args: Namespace, api: "TagApi") -> Ranking:
    cut: Ranking = {"top_k": args.top_k, "min_score": args.min_score}
    return {**cut, "hamming_only": args.hamming_only, **tag_filter(args, api)}


def _encoded(args: Namespace) -> "Encoded":
    import numpy as np

    from tagindex.api import Encoded

    try:
        return Encoded(args.version, np.array([list(bytes.fromhex(args.code))], np.uint8))
    except ValueError:
        raise InvalidInput("--code must be hex digits, as `tagindex encode` prints them") from None
