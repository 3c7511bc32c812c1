"""The command that writes items' tags and codes to a file or a search engine."""

import sys
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from tagindex.cli.opening import reading
from tagindex.cli.output import Output, stored_rows
from tagindex.cli.parsing import Parser, text
from tagindex.cli.terminal import say, warn
from tagindex.errors import WrongState
from tagindex.exporters import FIELD_PREFIX, FILE_FORMATS
from tagindex.wording import counted

if TYPE_CHECKING:
    from tagindex.api import TagApi
    from tagindex.exporters.engine import Engine


def register(parser: Parser) -> None:
    command = parser.command("export", export)
    command.add_argument(
        "--state",
        type=Path,
        metavar="FILE",
        help="Export only what changed since the last export with this file, and keep it current.",
    )
    command.add_argument(
        "--no-codes", dest="codes", action="store_false", help="Only tags, without codes."
    )
    group = command.add_argument_group("target", "Default: standard output.")
    target = group.add_mutually_exclusive_group()
    target.add_argument("-o", "--output", type=Path, metavar="FILE", help="Replace this file.")
    for engine in ("opensearch", "elasticsearch", "postgres"):
        target.add_argument(f"--{engine}", type=text, metavar="URL", help="Push to this engine.")
    group.add_argument("--format", choices=FILE_FORMATS, help="Default: from the file's name.")

    group = command.add_argument_group(
        "engines", "A password may stand in the URL or in TAGINDEX_ENGINE_PASSWORD."
    )
    group.add_argument(
        "--into", type=text, metavar="NAME", help="The index or table that holds the documents."
    )
    group.add_argument(
        "--print-schema", action="store_true", help="Print the mapping or DDL, and push nothing."
    )
    group.add_argument(
        "--id-column", default="id", metavar="NAME", help="The table's. Default: id."
    )
    group.add_argument(
        "--field-prefix", default=FIELD_PREFIX, metavar="TEXT", help="Default: %(default)s."
    )
    group.add_argument(
        "--no-knn", action="store_true", help="Map codes as plain bytes, with no vector search."
    )
    group.add_argument("--ca-file", type=Path, metavar="FILE", help="Trust this CA for https.")
    group.add_argument(
        "--retry-seconds",
        type=float,
        default=300,
        metavar="S",
        help="How long to wait for an engine that stops answering. Default: %(default)s.",
    )


def export(args: Namespace) -> None:
    """Write every stored item's tags, suggestions and code to a file or a search engine."""
    pushes = any(url is not None for url in (args.opensearch, args.elasticsearch, args.postgres))
    if pushes != (args.into is not None) or (args.print_schema and not pushes):
        args.parser.error(
            "a push needs --into and one of --opensearch, --elasticsearch, --postgres"
        )
    if pushes and args.format:
        args.parser.error("--format is for files, not for a push")
    with reading(args.folder) as api:
        if not pushes:
            return _write(args, api)
        active = api.describe().active
        if active is None:
            raise WrongState(f"{args.folder} has no model yet: run `tagindex train` first")
        with closing(_engine(args)) as engine:
            if args.print_schema:
                print(engine.schema(active.settings.bits if args.codes else None))
            else:
                _push(args, api, engine)


def _write(args: Namespace, api: "TagApi") -> None:
    from tagindex.exporters.files import export_file
    from tagindex.exporters.records import page_records
    from tagindex.progress import progress_bar

    path = None if args.output == Path("-") else args.output
    if path is None and (args.table or sys.stdout.isatty()):
        if args.state or args.format not in (None, "jsonl"):
            args.parser.error("this export is for a file or a pipe: give --output FILE")
        args.json |= args.format == "jsonl"
        output = Output(args)
        for page in api.export(codes=args.codes):
            output.records(page_records(page), stored_rows)
        return
    options = {"codes": args.codes, "state": args.state, "prefix": args.field_prefix}
    with progress_bar() as progress:
        rows = export_file(
            api, path or sys.stdout.buffer, args.format, **options, progress=progress
        )
    if path:
        say(f"Wrote {counted(rows, 'row')} to {path}.")


def _push(args: Namespace, api: "TagApi", engine: "Engine") -> None:
    from tagindex.exporters.push import push
    from tagindex.progress import progress_bar

    options = {"codes": args.codes, "state": args.state, "retry_seconds": args.retry_seconds}
    with progress_bar() as progress:
        pushed = push(api, engine, **options, progress=progress)
    counts = {"updated": pushed.updated, "cleared": pushed.cleared, "missing": pushed.missing}
    Output(args).records([counts])
    if pushed.missing:
        warn(
            f"{engine.name} has no document for {counted(pushed.missing, 'item')}, such as "
            f"{', '.join(map(repr, pushed.missing_examples))}; none was created"
        )


def _engine(args: Namespace) -> "Engine":
    from tagindex.exporters.opensearch import SearchIndex
    from tagindex.exporters.postgres import PostgresTable

    prefix = args.field_prefix
    if args.postgres is not None:
        return PostgresTable(args.postgres, args.into, id_column=args.id_column, prefix=prefix)
    options = {"prefix": prefix, "knn": not args.no_knn, "ca_file": args.ca_file}
    if args.opensearch is not None:
        return SearchIndex("opensearch", args.opensearch, args.into, **options)
    return SearchIndex("elasticsearch", args.elasticsearch, args.into, **options)
