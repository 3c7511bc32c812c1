"""Ids and content from the loosely typed values of JSON, CSV and Parquet."""

import re
from array import array
from decimal import Decimal
from itertools import accumulate
from typing import Any
from uuid import UUID

import numpy as np
import orjson
from numpy.typing import NDArray
from scipy import sparse

from tagindex import limits
from tagindex.errors import InvalidInput
from tagindex.items import Content, Kind, sparse_rows

_NUMPY_SCALAR = re.compile(r"np\.\w++\(('[^']*+'|\"[^\"]*+\"|[^()]*+)\)")
_SPARSE_FORM = 'sparse must be {"indices": [whole numbers], "values": [as many numbers]}'
_VECTOR_FORM = f"vector must be a list of 1 to {limits.DIMENSIONS:,} numbers"


class RoundedNumber(InvalidInput):
    """An id or a tag is a float too large to hold every digit."""


def as_name(value: Any, field: str) -> Any:
    """An id or a tag. pandas turns whole numbers into floats, so 12.0 is 12."""
    if isinstance(value, float) and value == value:
        if abs(value) >= 2**53:
            raise RoundedNumber(f"the {field} {value} was saved as a float and has lost digits")
        return str(int(value) if value.is_integer() else value)
    if isinstance(value, dict) and list(value) == ["$oid"]:  # MongoDB's exports.
        return value["$oid"]
    return str(value) if type(value) in (int, Decimal, UUID) else value


def without_numpy_types(cell: str) -> str:
    """A printed Python list with `np.float32(0.5)` as `0.5`, and `np.str_('a')` as `'a'`."""
    return _NUMPY_SCALAR.sub(r"\1", cell) if cell.startswith("[np.") else cell


def as_ids(values: list[Any]) -> list[Any]:
    return values if set(map(type, values)) == {str} else [as_name(id_, "id") for id_ in values]


def content_of(kind: Kind, columns: list[list[Any]]) -> Content:
    """One column of vectors, or columns of text, which are joined line by line."""
    if kind == "dense":
        return _vectors(columns[0])
    if kind == "sparse":
        return _sparse_vectors(columns[0])
    texts = [
        column if set(map(type, column)) == {str} else list(map(_text, column))
        for column in columns
    ]
    if len(texts) == 1:
        return texts[0]
    return ["\n".join(filter(None, parts)) for parts in zip(*texts, strict=True)]


def _text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if type(value) not in (str, int, float):
        raise InvalidInput(f"text must be a string, not {value!r:.40}")
    return str(value)


def _vectors(values: list[Any]) -> NDArray:
    rows = [_printed_vector(row) if isinstance(row, str) else row for row in values]
    numbers = array("f")
    try:
        if len(set(map(len, rows))) > 1 or not 1 <= len(rows[0]) <= limits.DIMENSIONS:
            raise TypeError
        for row in rows:
            numbers.fromlist(row)
    except (TypeError, OverflowError):
        raise InvalidInput(_VECTOR_FORM) from None
    return np.frombuffer(numbers, np.float32).reshape(len(rows), -1)


def _printed_vector(cell: str) -> list[Any]:
    """A vector as JSON, NumPy or PostgreSQL prints it."""
    inner = without_numpy_types(cell).strip().strip("[]{}()")
    if "..." in inner:
        raise InvalidInput("the vector was cut short with '...' when it was saved")
    try:
        return orjson.loads(f"[{inner}]")
    except orjson.JSONDecodeError:
        try:
            return np.array(inner.split("," if "," in inner else None), np.float64).tolist()
        except ValueError:
            raise InvalidInput(f"{_VECTOR_FORM}, not {cell[:40]!r}") from None


def _sparse_vectors(values: list[Any]) -> sparse.csr_array:
    indices, numbers, lengths = array("q"), array("f"), [0]
    try:
        for value in values:
            row = orjson.loads(value) if isinstance(value, str) else value
            indices.fromlist(row["indices"])
            numbers.fromlist(row["values"])
            lengths.append(len(row["indices"]))
            if len(indices) != len(numbers):
                raise TypeError
    except (TypeError, KeyError, OverflowError, orjson.JSONDecodeError):
        raise InvalidInput(_SPARSE_FORM) from None
    return sparse_rows(np.array(list(accumulate(lengths))), np.array(indices), np.array(numbers))
