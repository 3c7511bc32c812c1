"""Which columns hold the id, the content and the tags."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from tagindex.errors import InvalidInput
from tagindex.items import Kind
from tagindex.readers.options import ReadOptions
from tagindex.readers.source import Source, Unclear

# The usual names, as `plain` spells them. A name in the first group wins over those in the second.
_IDS = (["id"], ["itemid", "docid", "documentid", "uuid", "uid", "identifier"])
_TAGS = (
    ["tags"],
    ["tag", "labels", "label", "keywords", "categories", "category", "subjects", "topics"],
)
_VECTORS = (["vector"], ["vectors", "embedding", "embeddings"])
_SPARSE = (["sparse"], ["sparsevector"])
# With no column named "text", all of these that the file has are joined, in this order.
_TEXT_PARTS = [
    *("title", "headline", "question", "summary", "abstract", "description"),
    *("body", "content", "contents", "fulltext", "document"),
]


class NoContent(InvalidInput):
    """None of the names is that of a column of content."""


@dataclass(frozen=True)
class Columns:
    id: str | None
    kind: Kind
    content: tuple[str, ...]
    tags: str | None

    @property
    def used(self) -> list[str]:
        return [name for name in (self.id, *self.content, self.tags) if name is not None]


@lru_cache(1_024)
def plain(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).casefold()) or name


def find_columns(names: Sequence[str], source: Source) -> Columns:
    """By flag, or else by the usual names. A flag's column may be absent: see `check_flags`."""
    options = source.options
    kind, content = _content(names, options)
    id_ = _one(names, options.id_column, _IDS, "--id-column")
    try:
        tags = _one(names, options.tags_column, _TAGS, "--tags-column")
    except Unclear:
        if not source.ignore_tags:
            raise
        tags = None
    return Columns(id_, kind, content, tags)


def check_flags(names: Sequence[str], source: Source) -> None:
    """Every column that a flag names must be in the file."""
    options = source.options
    flags = [("--text-column", name) for name in options.text_column]
    flags += [("--id-column", options.id_column or "")]
    flags += [("--tags-column", "" if source.ignore_tags else options.tags_column or "")]
    for flag, name in flags:
        if name and not _named(names, name):
            raise source.fault(f"{flag} {name!r} is not among its columns: {listed(names)}")


def report_columns(names: Sequence[str], columns: Columns, source: Source) -> None:
    unused = [name for name in names if name and name not in columns.used]
    source.understood |= {
        "id_column": columns.id,
        "content_columns": list(columns.content),
        "tags_column": columns.tags,
        "unused_columns": unused,
    }
    texts = [name for name in unused if plain(name) in _TEXT_PARTS]
    if texts and columns.kind == "text" and not source.options.text_column:
        advice = "to join columns, pass --text-column for each"
        source.notice("texts", f"read {listed(columns.content)} but not {listed(texts)}; {advice}")
    if columns.id is None and unused:
        advice = f"if one of {listed(unused)} holds the ids, pass it as --id-column"
        source.notice("ids", f"has no id column, so ids are made from the content; {advice}")


def listed(names: Sequence[str]) -> str:
    return ", ".join(f"{name[:40]!r}" for name in names[:12]) + ", ..." * (len(names) > 12)


def _content(names: Sequence[str], options: ReadOptions) -> tuple[Kind, tuple[str, ...]]:
    flagged = options.text_column or options.vector_column or options.sparse_column
    found: dict[Kind, list[str | None]] = {}
    if options.text_column or not flagged:
        found["text"] = [_one(names, name, (), "--text-column") for name in options.text_column]
    if not flagged:
        claimed = {plain(name or "") for name in (options.id_column, options.tags_column)}
        parts = ["text"] if _named(names, "text") else _TEXT_PARTS
        found["text"] = [
            _one(names, None, ([part],), "--text-column") for part in parts if part not in claimed
        ]
    if options.vector_column or not flagged:
        found["dense"] = [_one(names, options.vector_column, _VECTORS, "--vector-column")]
    if options.sparse_column or not flagged:
        found["sparse"] = [_one(names, options.sparse_column, _SPARSE, "--sparse-column")]
    kinds = {kind: tuple(filter(None, own)) for kind, own in found.items() if any(own)}
    flags = "--text-column, --vector-column or --sparse-column"
    if len(kinds) > 1:
        both = listed([own[0] for own in kinds.values()])
        raise Unclear(f"each of {both} could be the content; pass one as {flags}")
    if not kinds and flagged:
        wanted = listed([flagged] if isinstance(flagged, str) else flagged)
        raise NoContent(f"no column is named {wanted}, only {listed(names)}; check {flags}")
    if not kinds:
        raise NoContent(f"no text, vector or sparse column among [{listed(names)}]; pass {flags}")
    return kinds.popitem()


def _one(
    names: Sequence[str], flagged: str | None, usual: Sequence[list[str]], flag: str
) -> str | None:
    groups = [_named(names, flagged)] if flagged else []
    for wanted in () if flagged else usual:
        groups.append([name for name in names if name.lower() in wanted])
        groups.append([name for name in names if plain(name) in wanted])
    matches = next(filter(None, groups), [])
    if len(matches) > 1:
        raise Unclear(f"the columns {listed(matches)} are rivals; rename one or pass {flag}")
    return matches[0] if matches else None


def _named(names: Sequence[str], wanted: str) -> list[str]:
    exact = [name for name in names if name == wanted]
    return exact or [name for name in names if plain(name) == plain(wanted)]
