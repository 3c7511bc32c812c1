"""How a command reaches the server that owns a folder.

That server also listens on a Unix socket in a subfolder that only its own user can enter. File
permissions stand in for tokens and TLS there: whoever can enter could write the store anyway.
This module is light, so that finding no server costs nothing.
"""

import os
import socket
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tagindex.errors import Busy

if TYPE_CHECKING:
    from tagindex.client import Client

_LONGEST_SOCKET_PATH = 100


def private_folder(folder: Path) -> Path:
    return folder.absolute() / "run"


def socket_address(folder: Path) -> str:
    """The owner's socket as a gRPC address."""
    return "unix:" + quote(_socket_path(folder))


def connect_to_owner(folder: Path | str) -> "Client | None":
    """A client of the server that owns `folder`, or None if no server does."""
    folder = Path(folder)
    try:
        with socket.socket(socket.AF_UNIX) as probe:
            probe.connect(_socket_path(folder))
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        return None
    except PermissionError:
        raise Busy(
            f"{folder} belongs to another user's server: run this as that user, or call its port"
        ) from None
    from tagindex.client import Client

    return Client(socket_address(folder), timeout=None)


def _socket_path(folder: Path) -> str:
    private = private_folder(folder)
    path = private / "socket"
    if len(bytes(path)) <= _LONGEST_SOCKET_PATH:
        return str(path)
    return f"/proc/self/fd/{_descriptor(private, private.stat().st_ino)}/socket"


@cache
def _descriptor(private: Path, inode: int) -> int:
    """Gives a deep folder a short name on Linux. Stays open, since channels reconnect."""
    return os.open(private, os.O_RDONLY)
