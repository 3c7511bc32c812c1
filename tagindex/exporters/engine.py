"""What a push needs of a search engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Protocol

from tagindex.errors import TagindexError
from tagindex.exporters.records import Update


class EngineError(TagindexError):
    """The engine refused the push, or could not be reached."""


class EngineUnavailable(EngineError):
    """The same request may succeed later."""


@dataclass
class Outcome:
    """The ids of a batch that were not updated."""

    missing: set[str] = field(default_factory=set)  # The engine has no such document.
    busy: dict[str, str] = field(default_factory=dict)  # Worth another try, with the reason.
    refused: dict[str, str] = field(default_factory=dict)


class Engine(Protocol):
    name: str  # Where the updates go. It holds no credentials.

    def schema(self, bits: int | None) -> str:
        """The mapping or DDL that a push needs, for codes of that length or for none."""

    def check(self, bits: int | None) -> None:
        """Raises unless the engine has the fields of `schema(bits)`."""

    def remove_codes_except(self, version: int) -> None:
        """Returns once no query can see a code of another version."""

    def update(self, updates: Sequence[Update]) -> Outcome:
        """Updates the documents that exist and creates none. Repeating it is harmless."""

    def close(self) -> None: ...


def official_client(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise EngineError(f"this export needs tagindex's `{extra}` extra installed") from None
