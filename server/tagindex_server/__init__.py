"""Serves a collection over gRPC and HTTP."""

from tagindex_server.options import ServerOptions

__all__ = ["ServerOptions", "serve"]


def serve(options: ServerOptions) -> None:
    """Serves until SIGTERM or SIGINT, then finishes the calls in flight. Needs the main thread."""
    from tagindex_server.process import run  # Late, so that the options are cheap to import.

    run(options)
