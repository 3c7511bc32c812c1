"""The command that measures quality on held-out items."""

import sys
from argparse import Namespace
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from tagindex.cli.inputs import add_files, given_items
from tagindex.cli.output import Output
from tagindex.cli.parsing import Parser
from tagindex.cli.terminal import printable_lines, warn
from tagindex.exporters.whole_file import whole_file

if TYPE_CHECKING:
    from tagindex.evaluation import Evaluation


def register(parser: Parser) -> None:
    command = parser.command("evaluate", evaluate, computes=True)
    add_report(command)
    add_files(command, required=True)


def evaluate(args: Namespace) -> None:
    """Measure how good the tags are on held-out tagged items.

    The figures are a table unless --json is given.
    """
    from tagindex import evaluation
    from tagindex.collection import Collection

    # Reads the folder itself, even beside a server, to see which items were trained on.
    with Collection(args.folder, mode="read") as collection, report_file(args) as report:
        trained = collection.trained_items()
        result = evaluation.evaluate(collection.tagger, given_items(args), trained=trained)
        if report:
            report.write(result.html().encode())
    if args.json:
        Output(args).records([result.as_json()])
    show_evaluation(result, None if args.json else sys.stdout)


def add_report(command: Parser) -> None:
    command.add_argument(
        "--report", type=Path, metavar="FILE.html", help="Also write one page with plots."
    )


def report_file(args: Namespace) -> AbstractContextManager[BinaryIO | None]:
    """Opened before the work, so that a wrong path fails at once."""
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        args.parser.error(
            f"--report replaces a file that ends in .html, and {args.report} does not"
        )
    return whole_file(args.report) if args.report else nullcontext()


def show_evaluation(evaluation: "Evaluation", table_stream: TextIO | None) -> None:
    if table_stream:
        print(printable_lines(evaluation.table()), file=table_stream, flush=True)
    for warning in evaluation.warnings():
        warn(warning)
