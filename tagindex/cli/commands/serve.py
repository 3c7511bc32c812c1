"""The command that runs the server."""

from argparse import Namespace

import tagindex_server
from tagindex.cli.commands.train import learn_version
from tagindex.cli.opening import creating
from tagindex.cli.parsing import Parser, add_fields, given_fields
from tagindex.readers import ReadOptions
from tagindex.settings import Settings
from tagindex_server import ServerOptions


def register(parser: Parser) -> None:
    command = parser.command("serve", serve, prints=False)
    add_fields(command, "serving", ServerOptions, skip={"folder"})
    command.add_argument(
        "--from",
        dest="files",
        action="append",
        metavar="FILE",
        help="First build DIR from this file, if it has no model. Repeats.",
    )
    add_fields(command, "learning, with --from", Settings)
    add_fields(command, "reading, with --from", ReadOptions)
    command.set_defaults(force=False, defaults=False)


def serve(args: Namespace) -> None:
    """Serve gRPC, and JSON and /metrics on the HTTP port, until SIGTERM or Ctrl-C.

    An empty folder becomes a new collection, to be filled and trained through the server.
    """
    options = ServerOptions(**given_fields(args, ServerOptions))
    if not args.files and (given_fields(args, Settings) or given_fields(args, ReadOptions)):
        args.parser.error("the flags for learning and reading go with --from FILE")
    is_empty = args.folder.is_dir() and not any(args.folder.iterdir())
    if args.files or (is_empty and not options.read_only):
        with creating(args.folder) as (api, _):
            if args.files and api.describe().active is None:
                learn_version(args, api)
    tagindex_server.serve(options)
