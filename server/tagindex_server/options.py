"""How a server is set up. This module is light: the CLI reads its defaults here."""
# ruff: noqa: RUF009  (`_option` makes a field)

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tagindex.errors import InvalidInput


def _option(default: Any, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class ServerOptions:
    folder: Path  # A collection, or a replica of one.
    host: str = _option("127.0.0.1", "The address to listen on. Past loopback it needs a token.")
    port: int = _option(50051, "The gRPC port. 0 takes a free one, which the log names.")
    http_port: int | None = _option(None, "Also serve JSON, /health and /metrics on this port.")
    workers: int = _option(1, "How many processes answer calls.")
    threads: int | None = _option(None, "Threads for each worker. By default they share the cores.")
    read_only: bool = _option(False, "Follow the folder without owning it, as a replica does.")
    token_file: Path | None = _option(
        None, "Tokens that may do everything, one a line. By default $TAGINDEX_TOKEN."
    )
    read_token_file: Path | None = _option(
        None, "Tokens that may only read, one a line. By default $TAGINDEX_READ_TOKEN."
    )
    no_auth: bool = _option(False, "Listen past loopback with no token.")
    tls_cert: Path | None = _option(None, "A PEM certificate chain, for both ports.")
    tls_key: Path | None = _option(None, "Its PEM private key.")
    allowed_hosts: tuple[str, ...] = _option((), "Another name to accept in the HTTP Host header.")
    max_calls: int = _option(128, "Calls in flight in each worker. More are refused at once.")
    grace: float = _option(30.0, "Seconds that calls in flight get after SIGTERM.")
    log_calls: bool = _option(False, "Log every call, not only those that fail.")

    def __post_init__(self) -> None:
        for name in ("port", "http_port"):
            if not 0 <= (getattr(self, name) or 0) <= 65_535:
                raise InvalidInput(f"{name} must be from 0 to 65535, not {getattr(self, name)}")
        if self.port and self.port == self.http_port:
            raise InvalidInput("--port and --http-port must differ")
        for name in ("workers", "threads", "max_calls"):
            if getattr(self, name) is not None and getattr(self, name) < 1:
                raise InvalidInput(f"{name} must be 1 or more, not {getattr(self, name)}")
        if not self.grace >= 0:
            raise InvalidInput(f"grace must be 0 or more, not {self.grace}")
        if (self.tls_cert is None) != (self.tls_key is None):
            raise InvalidInput("TLS needs both --tls-cert and --tls-key")
