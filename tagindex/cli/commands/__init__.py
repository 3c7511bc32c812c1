"""One module for each family of commands. Its `register` adds them to the parser."""

from tagindex import __version__
from tagindex.cli.commands import (
    bulk,
    evaluate,
    export,
    items,
    queries,
    serve,
    tags,
    train,
    versions,
)
from tagindex.cli.parsing import Parser


def build_parser() -> Parser:
    parser = Parser(
        prog="tagindex",
        description="Learns to tag items from those that people have tagged.",
        epilog="Start with `tagindex train DIR FILE`, then `tagindex predict DIR --text '...'`. "
        "`tagindex COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"tagindex {__version__}")
    for family in (train, queries, items, tags, evaluate, export, bulk, versions, serve):
        family.register(parser)
    return parser
