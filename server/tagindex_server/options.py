"""How a server is set up. This module is light: the CLI reads its defaults here."""

import ipaddress
from dataclasses import dataclass
from pathlib import Path

from tagindex.errors import InvalidInput


@dataclass(frozen=True)
class ServerOptions:
    folder: Path  # A collection, or a replica of one.
    host: str = "127.0.0.1"
    port: int = 50051  # 0 takes a free port, which the log then names.
    http_port: int | None = None  # None: no JSON and no /metrics.
    workers: int = 1  # Processes that answer calls.
    threads: int | None = None  # For each worker. None shares out the cores.
    read_only: bool = False  # Follows the folder without owning it. A replica always does.
    token_file: Path | None = None  # Else $TAGINDEX_TOKEN. These tokens may do everything.
    read_token_file: Path | None = None  # Else $TAGINDEX_READ_TOKEN. These may only read.
    no_auth: bool = False  # Allows a host other than loopback with no token.
    tls_cert: Path | None = None  # PEM, for both ports.
    tls_key: Path | None = None
    allowed_hosts: tuple[str, ...] = ()  # More names to accept in the HTTP Host header.
    max_calls: int = 128  # In flight in each worker. More are refused at once.
    grace: float = 30.0  # Seconds that calls in flight get after SIGTERM.
    log_calls: bool = False  # Logs every call, and not only those that fail.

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


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
