"""Tags as files hold them: lists, cells with separators, and numbers that stand for names."""

import ast
import json
import re
import warnings
from itertools import chain, filterfalse
from typing import Any

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import clean_tag, clean_tag_lists
from tagindex.readers.cells import as_name, without_numpy_types
from tagindex.readers.source import Source, Unclear, unreadable

_SEPARATORS = "|;,\n"
_SPELLED = {"space": " ", "tab": "\t", "\\t": "\t", "newline": "\n", "\\n": "\n"}

# Lists as Python, NumPy, PostgreSQL and DuckDB print them: ['a', 'b']  ['a' 'b']  {a,"b c"}  [a, b]
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BARE = r"""[^\s,'"\[\]{}][^,"\[\]{}]*+"""
_ELEMENT = re.compile(rf"({_QUOTED})|({_BARE})", re.DOTALL)
_ELEMENTS = rf"(?:[\s,]*+(?:(?:{_QUOTED})(?![^\s,\]}}])|{_BARE}))*+[\s,]*+"
_LIST = re.compile(rf"\[{_ELEMENTS}\]|\{{{_ELEMENTS}\}}|\((?:(?:{_QUOTED}),? ?)*+\)", re.DOTALL)
_ANGLED = re.compile(r"(?:<[^<>]++>){2,}+")  # Stack Exchange's <a><b>.


class TagReader:
    """Reads one file's tags. The first separator that it meets must be the only one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        given = source.options.tag_separator
        self.separator = given and _SPELLED.get(given, given)
        self.names = _read_names(source) if source.options.tag_names else None
        self.clean: set[str] = set()
        self.form = ""
        self.given = 0  # Rows that have a place for tags.
        self.single = self.spaced = 0  # Cells with no separator, and those of them with spaces.

    def lists(self, values: list[Any]) -> list[list[str] | None]:
        self.given += len(values) - values.count(None)
        if not set(map(type, values)) <= {list, type(None)}:
            values = [self._listed(value) for value in values]
        if self.names is None and self._are_clean(values):
            return [
                tags if not tags or len(set(tags)) == len(tags) else list(dict.fromkeys(tags))
                for tags in values
            ]
        if not set(map(type, chain.from_iterable(filter(None, values)))) <= {str}:
            values = [tags and _as_names(tags) for tags in values]
        if self.names is not None:
            values = [tags and list(map(self.names.__getitem__, tags)) for tags in values]
        return clean_tag_lists(values)

    def report(self) -> None:
        """Says what was understood, once the file has been read."""
        if self.separator:
            self.source.understood["tag_separator"] = self.separator
        elif self.spaced * 2 > self.single:
            advice = "if spaces separate the tags, pass --tag-separator space"
            self.source.notice("spaces", f"each cell was read as one tag; {advice}")
        if not self.given and self.source.understood["items"]:
            matrix = self.source.understood["format"] in ("npy", "npz")
            flag = "--tags-file" if matrix else "--tags-column"
            self.source.notice("untagged", f"no tags were found; if it has some, pass {flag}")

    def _are_clean(self, values: list[Any]) -> bool:
        """Checks each distinct tag of the file once, not each use of it."""
        lists = list(filter(None, values))
        if max(map(len, lists), default=0) > limits.TAGS_PER_ITEM:
            return False
        try:
            new = set(filterfalse(self.clean.__contains__, chain.from_iterable(lists)))
        except TypeError:
            return False
        clean = [tag for tag in new if type(tag) is str and tag and clean_tag(tag) == tag]
        self.clean.update(clean)
        return len(clean) == len(new)

    def _listed(self, value: Any) -> list[Any] | None:
        if isinstance(value, str):
            return self._split(value.strip())
        if value is None or isinstance(value, list):
            return value
        if isinstance(value, dict):
            raise InvalidInput("tags must be a list of strings")
        return None if value != value else [value]  # NaN is how pandas marks a missing value.

    def _split(self, cell: str) -> list[Any]:
        if cell in ("", "\\N", "set()"):  # A database's missing value, and Python's empty set.
            return []
        given = self.source.options.tag_separator
        if cell[0] in "[{(" and (tags := _printed_list(cell, loose=not given)) is not None:
            if tags and not given and not re.search("['\"]", cell):
                self._check_form("in brackets", cell)
            return tags
        if given == "><":
            cell = cell.removeprefix("<").removesuffix(">")
        elif not given:
            self._check_form("bare", cell)
            for separator in _SEPARATORS:
                if separator in cell and separator != self.separator:
                    self._adopt(separator, cell)
        if self.separator:
            return cell.split(self.separator, limits.TAGS_PER_ITEM)
        self.single += 1
        self.spaced += " " in cell
        return [cell]

    def _check_form(self, form: str, cell: str) -> None:
        """`[draft]` is a list of one tag only in a file whose other cells are lists too."""
        self.form = self.form or form
        if form != self.form:
            raise Unclear(
                f"the tags {cell[:60]!r} are {form}, but earlier ones are {self.form}; "
                "if the brackets are part of the tags, pass --tag-separator"
            )
        if cell[0] == "<" and _ANGLED.fullmatch(cell):
            raise Unclear(f"if {cell[:60]!r} is several tags, pass --tag-separator '><'")

    def _adopt(self, separator: str, cell: str) -> None:
        if self.separator:
            raise Unclear(
                f"both {self.separator!r} and {separator!r} may separate this file's tags, as in "
                f"{cell[:60]!r}; pass the one that does as --tag-separator"
            )
        self.separator = separator


def _as_names(tags: list[Any]) -> list[Any]:
    return [as_name(tag, "tag") for tag in tags[: limits.TAGS_PER_ITEM + 1] if tag is not None]


def _printed_list(cell: str, loose: bool) -> list[Any] | None:
    """The tags of a cell that holds a list. `loose` allows one with no quotes in it."""
    if len(cell) > limits.TAGS_PER_ITEM and cell.count(",") > 10 * limits.TAGS_PER_ITEM:
        raise InvalidInput(f"tags are more than the limit of {limits.TAGS_PER_ITEM:,}")
    cell = without_numpy_types(cell)
    quoted = cell[1:].lstrip().startswith(("'", '"'))
    if cell[0] == "[" and "'" not in cell[:2]:
        try:
            return json.loads(cell, parse_float=str, parse_constant=str)
        except (ValueError, RecursionError):
            pass
    if (quoted or loose) and _LIST.fullmatch(cell):
        elements = _ELEMENT.findall(cell[1:-1])
        if quoted and any(bare.startswith("...") for _, bare in elements):
            raise InvalidInput("the list of tags was cut short with '...' when it was saved")
        if cell[0] == "[" and re.fullmatch(r"[\d\s]+", cell[1:-1]):  # NumPy's [1 2 3].
            return cell[1:-1].split()
        missing = ("NULL", "None", "nan") if quoted else ("NULL",)
        return [_unquoted(text) or bare for text, bare in elements if bare.strip() not in missing]
    if quoted and cell[0] != "(":
        raise InvalidInput(f"the tags {cell[:60]!r} start as a list but are not a list of strings")
    return None


def _unquoted(text: str) -> str:
    if "\\" not in text:
        return text[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        raise InvalidInput(f"the tag {text[:60]} has a broken escape") from None


class _Names(dict[str, str]):
    """The name of each tag number or URI."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def __missing__(self, tag: str) -> str:
        key, file = tag.strip(), self.source.options.tag_names
        if key in self or not key:
            return self.get(key, "")
        if key.isdigit():
            raise InvalidInput(f"tag {key:.40} has no name in {file}, whose first line is tag 0")
        self.source.notice("unnamed", f"tags that {file} lacks, such as {key!r:.80}, are kept")
        return key


def _read_names(source: Source) -> _Names:
    """One name a line for the tags 0, 1, ..., or lines of a number or <URI>, a tab and a name."""
    file = Source(str(source.options.tag_names), source.options)
    names = _Names(source)
    for first, lines in file.lines():
        for number, line in enumerate(lines, first):
            if reason := unreadable(line):
                raise file.fault(reason, number)
            cells = [cell.strip() for cell in line.decode().split("\t", 2)]
            if len(cells) > 1 and cells[1]:
                names[cells[0].strip("<>")] = cells[1]
            elif cells[0]:
                names[str(number - 1)] = cells[0]
    if shared := len(names) - len(set(names.values())):
        source.notice("names", f"{file.name} repeats {shared:,} of its names; each is one tag")
    return names
