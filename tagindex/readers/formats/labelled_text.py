"""One text on each line with its tags beside it: fastText's files and Annif's corpora."""

import re
from collections.abc import Iterator

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.readers.rows import Chunk, Parsed, line_chunks, longest_line
from tagindex.readers.source import Source

_LABEL = re.compile(r"__label__(?<!\S__label__)(\S*)\s*")
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_URI = re.compile(r"[^\s<>]+")


def read_fasttext(source: Source) -> Iterator[Chunk]:
    """A word that starts with `__label__` is a tag, wherever in the line it stands."""
    return line_chunks(source, _parse_fasttext)


def read_annif(source: Source) -> Iterator[Chunk]:
    """The text, a tab, and `<URI> <URI> ...`."""
    return line_chunks(source, _parse_annif)


def _parse_fasttext(lines: list[bytes]) -> Parsed:
    pieces = [_LABEL.split(line, limits.TAGS_PER_ITEM + 1) for line in _decoded(lines)]
    if max(map(len, pieces)) > 2 * limits.TAGS_PER_ITEM + 1:
        raise InvalidInput(f"tags are more than the limit of {limits.TAGS_PER_ITEM:,}")
    texts = ["".join(own[::2]).strip() for own in pieces]
    return Parsed(None, texts, lambda: [own[1::2] for own in pieces])


def _parse_annif(lines: list[bytes]) -> Parsed:
    rows = [line.split("\t", 2) for line in _decoded(lines)]
    return Parsed(None, [_unquoted(row[0]) for row in rows], lambda: list(map(_subjects, rows)))


def _subjects(row: list[str]) -> list[str]:
    cell = _unquoted(row[1]) if len(row) > 1 else None
    if cell is None or (cell and not cell.startswith(("<", "http"))):
        raise InvalidInput("expected the text, a tab, and subjects as <URI> <URI>")
    return _URI.findall(cell[: limits.TEXT_CHARACTERS])


def _unquoted(cell: str) -> str:
    """Annif's files have no quoting, but a spreadsheet that saves one adds it."""
    cell = cell.strip()
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell


def _decoded(lines: list[bytes]) -> list[str]:
    longest_line(lines)
    text = b"\n".join(lines).decode()
    if "\0" in text:  # UTF-16 would otherwise pass for text with no tags.
        raise InvalidInput("the line holds a NUL character")
    return text.split("\n")
