"""Opens a collection, or connects to the server that owns it."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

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
    was_empty = is_empty(folder)
    with writing(folder, create=create) as api, ExitStack() as undo:
        # Asked under the lock, since another command may have filled the folder meanwhile.
        if was_empty and not api.describe().items:
            undo.callback(_remove, folder, made)
        yield api, undo.pop_all
        undo.pop_all()


def is_empty(folder: Path) -> bool:
    return not folder.is_dir() or not any(folder.iterdir())


def _remove(folder: Path, made: list[Path]) -> None:
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with suppress(OSError):
        for path in made:
            path.rmdir()
