"""The command that learns a version."""

import sys
from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING

from tagindex.cli.commands.evaluate import add_report, report_file, show_evaluation
from tagindex.cli.commands.items import load_files
from tagindex.cli.commands.versions import show_versions
from tagindex.cli.inputs import add_dry_run, add_files, dry_run
from tagindex.cli.opening import creating, is_new
from tagindex.cli.output import Output
from tagindex.cli.parsing import Parser, add_fields, given_fields
from tagindex.cli.terminal import say, warn
from tagindex.errors import WrongState
from tagindex.settings import Settings
from tagindex.wording import counted

if TYPE_CHECKING:
    from tagindex.api import TagApi, VersionInfo


def register(parser: Parser) -> None:
    command = parser.command("train", train, computes=True)
    command.add_argument(
        "--force", action="store_true", help="Activate the version even if it is clearly worse."
    )
    command.add_argument(
        "--defaults", action="store_true", help="Do not take over the active version's settings."
    )
    add_report(command)
    add_dry_run(command)
    add_fields(command, "learning", Settings)
    add_files(command, required=False)


def train(args: Namespace) -> None:
    """Ingest the files, learn a version from every stored item, and activate it.

    DIR is created if need be. Settings that no flag gives are those of the active version. A
    version that is clearly worse than the active one is kept but not activated, and the command
    fails.
    """
    Settings(**given_fields(args, Settings))  # A wrong flag fails before any work.
    if args.dry_run and not args.files:
        args.parser.error("--dry-run shows what FILE holds, so give one")
    if args.dry_run:
        return dry_run(args)
    from tagindex.evaluation import Evaluation

    with report_file(args) as report, creating(args.folder, bool(args.files)) as (api, keep):
        version = learn_version(args, api)
        keep()
        evaluation = Evaluation.from_json(version.validation) if version.validation else None
        if report and evaluation:
            report.write(evaluation.with_stored_examples(api).html().encode())
        elif report:
            warn(f"there are too few items to validate on, so {args.report} is empty")
    output = Output(args)
    if evaluation and not args.json:
        show_evaluation(evaluation, sys.stdout if output.is_table else sys.stderr)
    if not output.is_table:
        show_versions(args, [version])
    if not version.active:
        raise WrongState(
            f"version {version.version} was kept but not activated: {version.held_back}. "
            f"`tagindex reindex {args.folder} --version {version.version}` activates it anyway"
        )


def learn_version(args: Namespace, api: "TagApi") -> "VersionInfo":
    from tagindex.progress import progress_bar

    active = api.describe().active
    base = Settings() if active is None or args.defaults else active.settings
    settings = replace(base, **given_fields(args, Settings))
    if args.files:
        count = sum(len(ids) for ids, _ in load_files(args, api))
        if not is_new(api):  # There they stay even if training fails.
            say(f"Stored {counted(count, 'item')}.")
    with progress_bar() as progress:
        version = api.train(settings, force=args.force, progress=progress)
    say(
        f"Learned version {version.version} from {counted(version.items, 'item')} and "
        f"{counted(version.tags, 'tag')} ({settings.method}, {settings.bits} bits)."
    )
    return version
