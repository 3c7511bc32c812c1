"""A collection: one folder with the item store, the numbered versions, and which is active."""

from tagindex.collection.collection import Collection

__all__ = ["Collection"]
