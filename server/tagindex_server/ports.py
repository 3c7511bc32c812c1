"""Listening sockets. Workers share a port on purpose; a second server must never join them."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tagindex.errors import InvalidInput
from tagindex.owner import private_folder


def listen(host: str, port: int, shared: bool) -> socket.socket:
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        return socket.create_server(address, family=family, backlog=1024, reuse_port=shared)
    except OSError as error:
        cause = (
            error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise InvalidInput(f"cannot listen on {host_and_port(host, port)}: {cause}") from None


def free_port(host: str, port: int) -> int:
    """`port` if nothing listens there, shared or not. For 0, any such port."""
    with listen(host, port, shared=False) as probe:
        return probe.getsockname()[1]


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextmanager
def owner_folder(folder: Path) -> Iterator[None]:
    """Makes the folder of the owner's socket, for this user alone. Needs the writer's lock."""
    private = private_folder(folder)
    private.mkdir(mode=0o700, exist_ok=True)
    if private.is_symlink() or private.stat().st_uid != os.geteuid():
        raise InvalidInput(f"{private} was left by another user: remove it")
    private.chmod(0o700)
    (private / "socket").unlink(missing_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            (private / "socket").unlink(missing_ok=True)
            private.rmdir()
