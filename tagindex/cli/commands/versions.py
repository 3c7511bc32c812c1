"""Commands that list, switch and copy versions, and follow a server's job."""

from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from tagindex.cli.opening import reading, writing
from tagindex.cli.output import Output, Record
from tagindex.cli.parsing import Parser
from tagindex.cli.terminal import say
from tagindex.errors import NotFound
from tagindex.owner import connect_to_owner

if TYPE_CHECKING:
    from tagindex.api import VersionInfo


def register(parser: Parser) -> None:
    parser.command("info", info)
    parser.command("versions", versions)
    command = parser.command("reindex", reindex, computes=True)
    command.add_argument("--version", type=int, metavar="N", help="Default: the active one.")
    parser.command("rollback", rollback, computes=True)
    command = parser.command("job", job)
    command.add_argument(
        "--cancel", action="store_true", help="Stop it. The old version serves on."
    )
    command = parser.command("backup", backup, prints=False)
    command.add_argument("target", type=Path, metavar="TARGET", help="A new folder.")


def info(args: Namespace) -> None:
    """Describe the collection and its active version."""
    with reading(args.folder) as api:
        found = api.describe()
    record: dict[str, object] = {
        "kind": found.kind,
        "dimensions": found.dimensions,
        "items": found.items,
    }
    for name in ("version", "tags", "threshold", "radius"):
        record[name] = found.active and getattr(found.active, name)
    for name in ("method", "bits"):
        record[name] = found.active and getattr(found.active.settings, name)
    Output(args).details(record)


def versions(args: Namespace) -> None:
    """List the versions with their dates, settings, counts and validation figures."""
    with reading(args.folder) as api:
        show_versions(args, api.versions())


def reindex(args: Namespace) -> None:
    """Recompute every item's code and suggestions under a version, and activate it."""
    from tagindex.progress import progress_bar

    with writing(args.folder) as api, progress_bar() as progress:
        version = api.reindex(args.version, progress=progress)
    show_versions(args, [version])


def rollback(args: Namespace) -> None:
    """Return to the version that was active before. Every item written since is kept."""
    from tagindex.progress import progress_bar

    with writing(args.folder) as api, progress_bar() as progress:
        version = api.rollback(progress=progress)
    show_versions(args, [version])


def job(args: Namespace) -> None:
    """Show or cancel the latest training or re-indexing of the server that owns DIR."""
    server = connect_to_owner(args.folder)
    if server is None:
        raise NotFound(f"no server owns {args.folder}; Ctrl-C stops a command's own job")
    with server:
        found = server.cancel_job() if args.cancel else server.job()
    Output(args).details(found._asdict())


def backup(args: Namespace) -> None:
    """Make a consistent copy of the collection, even while it is being written."""
    from tagindex.collection import Collection

    with Collection(args.folder, mode="read") as collection:
        collection.backup(args.target)
    say(f"Copied {args.folder} to {args.target}, which opens as a collection.")


def show_versions(args: Namespace, found: list["VersionInfo"]) -> None:
    """The curves among the validation figures are long, so only --json shows them."""
    records = list(map(asdict, found))
    for record in [] if args.json else records:
        figures = record["validation"].items()
        record["validation"] = {name: v for name, v in figures if not isinstance(v, list)}
    Output(args).records(records, _version_rows)


def _version_rows(record: Record) -> list[Record]:
    figures = record["validation"].get("prediction") or {}
    row = {name: record[name] for name in ("version", "active", "created")}
    row |= {name: record["settings"][name] for name in ("method", "bits")}
    row |= {name: record[name] for name in ("items", "tags")}
    row |= {"P@1": figures.get("precision@1"), "nDCG@5": figures.get("ndcg@5")}
    return [row | {"held back": record["held_back"]}]
