"""An automatic tagger built on binary codes and FAISS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tagindex.collection import Collection as Collection
    from tagindex.errors import TagindexError as TagindexError
    from tagindex.items import Items as Items
    from tagindex.learning import train as train
    from tagindex.settings import Settings as Settings
    from tagindex.tagger import Tagger as Tagger
    from tagindex.threads import set_threads as set_threads

__version__ = "0.1.0"

# Public names load on first use, so that `tagindex --help` imports nothing heavy.
_HOMES = {
    "Collection": "tagindex.collection",
    "Items": "tagindex.items",
    "Settings": "tagindex.settings",
    "Tagger": "tagindex.tagger",
    "TagindexError": "tagindex.errors",
    "set_threads": "tagindex.threads",
    "train": "tagindex.learning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tagindex' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
