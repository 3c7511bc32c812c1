"""The errors that tagindex raises on purpose. Each message names the cause and what to do."""


class TagindexError(Exception):
    """The base of them all."""


class InvalidInput(TagindexError, ValueError):
    """A file, field or argument is wrong."""


class InvalidItem(InvalidInput):
    """One item of a batch is wrong. Readers turn its position into a line number."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(position, reason)
        self.position = position
        self.reason = reason

    def __str__(self) -> str:
        return f"item {self.position}: {self.reason}"


class TooLarge(TagindexError):
    """A request or its answer is past a stated limit."""


class NotFound(TagindexError, LookupError):
    """No such item, tag, version, job or collection."""


class WrongState(TagindexError):
    """The call is sound but cannot be answered now: no model yet, another version, a replica."""


class Busy(TagindexError):
    """Another writer or job holds the collection."""


class Damaged(TagindexError):
    """A stored file is truncated, altered or in a newer format."""


class Cancelled(TagindexError):
    """The caller stopped the work."""


class Denied(TagindexError):
    """The server wants a token, or another one."""


class Unavailable(TagindexError):
    """The server is out of reach, overloaded or too slow. The call may succeed later."""


class StorageFailed(TagindexError):
    """The disk is full or refused a write. What was stored before is intact."""
