"""Opens a collection, or connects to the server that owns it."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tagindex.errors import Busy
from tagindex.owner import connect_to_owner

if TYPE_CHECKING:
    from tagindex.api import TagApi


def reading(folder: Path) -> "closing[TagApi]":
    with suppress(Busy):  # Another user's server: its files may still be readable.
        if owner := connect_to_owner(folder):
            return closing(owner)
    from tagindex.collection import Collection

    return closing(Collection(folder, mode="read"))


def writing(folder: Path, *, create: bool = False) -> "closing[TagApi]":
    if owner := connect_to_owner(folder):
        return closing(owner)
    from tagindex.collection import Collection

    return closing(Collection(folder, create=create))


@contextmanager
def creating(folder: Path, create: bool = True) -> Iterator[tuple["TagApi", Callable[[], object]]]:
    """`writing`, with the collection made if need be.

    If the block fails before it calls `keep`, the second value, a new collection is removed again.
    """
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    with writing(folder, create=create) as api, ExitStack() as undo:
        if is_new(api):
            undo.callback(_discard, api, made)
        yield api, undo.pop_all
        undo.pop_all()


def is_new(api: "TagApi") -> bool:
    """Whether this command made the collection. Never so through a server."""
    return getattr(api, "created", False)


def _discard(collection: Any, folders: list[Path]) -> None:
    collection.discard()
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
