"""The command that tags a folder of Parquet files, here or on a Dask cluster."""

import os
from argparse import Namespace
from pathlib import Path

from tagindex.cli.commands.queries import add_ranking, ranking
from tagindex.cli.output import Output
from tagindex.cli.parsing import Parser, add_fields, given_fields
from tagindex.cli.terminal import warn
from tagindex.readers import ReadOptions

_UNUSED = (
    "format",
    "encoding",
    "tags_column",
    "tag_separator",
    "tag_names",
    "tags_file",
    "rejects",
)
_NOTICES_SHOWN = 5


def register(parser: Parser) -> None:
    command = parser.command("bulk", bulk, computes=True)
    command.add_argument("source", type=Path, metavar="INPUT", help="A folder of Parquet files.")
    command.add_argument("target", type=Path, metavar="OUTPUT", help="A new folder.")
    command.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler.")
    command.add_argument(
        "--codes-only", action="store_true", help="Re-encode, and suggest no tags."
    )
    add_ranking(command)
    add_fields(command, "reading files", ReadOptions, skip=_UNUSED)


def bulk(args: Namespace) -> None:
    """Tag and encode a folder of Parquet files, here or on a Dask cluster.

    OUTPUT gets one file for each in INPUT, and nothing is stored in DIR. The same command resumes
    a job that stopped.
    """
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")  # A failure is one line.
    from tagindex.bulk import Request, tag_folder
    from tagindex.collection import Collection
    from tagindex.progress import progress_bar

    with Collection(args.folder, mode="read") as collection:
        tagger, options = collection.tagger, ranking(args, collection)
    request = Request(options, args.codes_only, ReadOptions(**given_fields(args, ReadOptions)))
    with progress_bar() as progress:
        report = tag_folder(
            tagger, args.source, args.target, request, scheduler=args.scheduler, progress=progress
        )._asdict()
    notices = report.pop("notices")
    for notice in notices[:_NOTICES_SHOWN]:
        warn(notice)
    if len(notices) > _NOTICES_SHOWN:
        warn(f"and {len(notices) - _NOTICES_SHOWN:,} more notices")
    Output(args).details(report)
