"""Items in batches, and the checks that every way in shares."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from numbers import Integral
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tagindex import limits
from tagindex.errors import InvalidInput, InvalidItem
from tagindex.threads import blocks

Kind = Literal["text", "dense", "sparse"]
KIND_NAMES = {"text": "text", "dense": "dense vectors", "sparse": "sparse vectors"}

# Texts, a float32 matrix, or float32 CSR rows that are `limits.SPARSE_WIDTH` wide.
Content: TypeAlias = list[str] | NDArray[np.float32] | sparse.csr_array
# What callers may pass: also one text, one vector, nested lists or any SciPy matrix.
ContentLike = Any


@dataclass(frozen=True)
class Items:
    """A batch of items with one kind of content. `Items.of` checks and cleans user input."""

    ids: list[str]
    content: Content
    tags: list[list[str] | None]  # None: not given, so a replaced item keeps its stored tags.
    rejected: list[list[str]] | None = None  # Suggestions that people turned down.

    @classmethod
    def of(
        cls, ids: Iterable[Any], content: ContentLike, tags: Iterable[Any] | None = None
    ) -> Self:
        content = as_content(content)
        count = row_count(content)
        id_list = clean_ids(list(ids))
        tag_lists = clean_tag_lists([None] * count if tags is None else tags)
        for name, column in (("ids", id_list), ("tag lists", tag_lists)):
            if len(column) != count:
                raise InvalidInput(f"there are {len(column)} {name} for {count} items")
        return cls(id_list, content, tag_lists)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        rejected = [batch.rejected or [[]] * len(batch) for batch in batches]
        return cls(
            list(chain.from_iterable(batch.ids for batch in batches)),
            join_content([batch.content for batch in batches]),
            list(chain.from_iterable(batch.tags for batch in batches)),
            list(chain.from_iterable(rejected)) if any(b.rejected for b in batches) else None,
        )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: slice | Sequence[int] | NDArray[np.integer]) -> Self:
        rejected = self.rejected and take(self.rejected, rows)
        return type(self)(
            take(self.ids, rows), take(self.content, rows), take(self.tags, rows), rejected
        )


def kind_of(content: Content) -> Kind:
    if isinstance(content, list):
        return "text"
    return "dense" if isinstance(content, np.ndarray) else "sparse"


def row_count(content: Content) -> int:
    return len(content) if isinstance(content, list) else content.shape[0]


def take(column: Any, rows: slice | Sequence[int] | NDArray[np.integer]) -> Any:
    """Some rows of a list, an array or a sparse matrix."""
    if isinstance(column, list) and not isinstance(rows, slice):
        return [column[row] for row in np.asarray(rows).tolist()]
    return column[rows if isinstance(rows, slice) else np.asarray(rows, np.intp)]


def content_blocks(content: Content, size: int) -> list[slice]:
    """Slices of at most `size` items, and fewer where texts are long, which bounds their memory."""
    count = row_count(content)
    characters = sum(map(len, content)) if isinstance(content, list) else 0
    return blocks(count, min(size, 1 + (count << 20) // (characters + 1)))


def join_content(parts: Sequence[Any]) -> Content:
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    return sparse.vstack(parts, format="csr")


def as_content(content: ContentLike, *, any_width: bool = False) -> Content:
    """User input as `Content`. One text or one vector is a batch of one.

    With `any_width` sparse rows may keep their own width, which spares building them again.
    """
    if isinstance(content, str):
        return _checked_texts([content])
    if isinstance(content, np.ndarray) and content.dtype.kind in "biuf":
        return _checked_vectors(content)
    if sparse.issparse(content):
        rows = content.reshape(1, -1) if content.ndim == 1 else content
        rows = rows.tocsr()
        if any_width and rows.data.dtype == np.float32:
            _check_sparse(rows.indptr, rows.indices, rows.data)
            if rows.has_canonical_format:
                return rows
        return sparse_rows(rows.indptr, rows.indices, rows.data)
    if not isinstance(content, Iterable) or isinstance(content, bytes | dict):
        raise InvalidInput(f"content must be texts or vectors, not {type(content).__name__}")
    content = list(np.asarray(content) if hasattr(content, "__array__") else content)
    if not content or any(isinstance(text, str) for text in content[:100]):
        return _checked_texts(content)
    return _checked_vectors(content)


def sparse_rows(offsets: NDArray, indices: NDArray, values: NDArray) -> sparse.csr_array:
    """Checked CSR rows with sorted indices. The values of a repeated index are summed."""
    with np.errstate(over="ignore"):
        values = values.astype(np.float32, copy=False)
    _check_sparse(offsets, indices, values)
    rows = sparse.csr_array(
        (values, indices.astype(np.int32, copy=False), offsets.astype(np.int32, copy=False)),
        shape=(len(offsets) - 1, limits.SPARSE_WIDTH),
    )
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    return rows


def _check_sparse(offsets: NDArray, indices: NDArray, values: NDArray[np.float32]) -> None:
    def refuse(bad: NDArray[np.bool_], reason: str) -> None:
        raise InvalidItem(int(np.searchsorted(offsets, bad.argmax(), "right")) - 1, reason)

    if len(indices) > limits.SPARSE_VALUES and np.diff(offsets).max() > limits.SPARSE_VALUES:
        reason = f"sparse has more than the limit of {limits.SPARSE_VALUES:,} values"
        raise InvalidItem(int(np.diff(offsets).argmax()), reason)
    if len(indices) and (indices.min() < 0 or indices.max() >= limits.SPARSE_WIDTH):
        reason = f"sparse indices must be from 0 to {limits.SPARSE_WIDTH - 1:,}"
        refuse((indices < 0) | (indices >= limits.SPARSE_WIDTH), reason)
    if not np.isfinite(values).all():
        refuse(~np.isfinite(values), "sparse values must be finite float32 numbers, not NaN or inf")


def _checked_texts(texts: list[Any]) -> list[str]:
    for position, text in enumerate(texts):
        if not isinstance(text, str):
            raise InvalidItem(position, f"text must be a string, not {type(text).__name__}")
        if len(text) > limits.TEXT_CHARACTERS:
            reason = f"text is longer than the limit of {limits.TEXT_CHARACTERS:,} characters"
            raise InvalidItem(position, reason)
        if not text.isascii() and not _is_unicode(text):
            raise InvalidItem(position, "text holds half of a surrogate pair")
    return texts


def _checked_vectors(content: Any) -> NDArray[np.float32]:
    if getattr(content, "dtype", None) != np.float32:
        try:
            with np.errstate(over="ignore"):
                content = np.asarray(content, dtype=np.float32)
        except (ValueError, TypeError, OverflowError) as error:
            raise InvalidInput("vectors must be lists of numbers, all of one length") from error
    vectors = np.ascontiguousarray(content)
    vectors = vectors[None] if vectors.ndim == 1 else vectors
    if vectors.ndim != 2 or not 1 <= vectors.shape[1] <= limits.DIMENSIONS:
        raise InvalidItem(0, f"vector must be a list of 1 to {limits.DIMENSIONS:,} numbers")
    if not np.isfinite(vectors).all():
        position = int(np.isfinite(vectors).all(axis=1).argmin())
        raise InvalidItem(position, "vector must hold finite float32 numbers, not NaN or inf")
    return vectors


def _is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def _as_name(value: Any, field: str, limit: int) -> str:
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise InvalidInput(f"{field} must be a string or a whole number, not {value!r:.40}")
    name = str(value)
    if len(name) > limit:
        raise InvalidInput(f"{field} is longer than the limit of {limit:,} characters")
    if "\0" in name or not _is_unicode(name):
        raise InvalidInput(f"{field} holds a NUL character or half of a surrogate pair")
    return name


def clean_ids(ids: Iterable[Any]) -> list[str]:
    if isinstance(ids, str):
        raise InvalidInput("ids must be a list, not one string")
    return [_clean_id(position, id_) for position, id_ in enumerate(ids)]


def _clean_id(position: int, id_: Any) -> str:
    if type(id_) is str and 0 < len(id_) <= 64 and id_.isprintable():
        return id_
    try:
        name = _as_name(id_, "id", limits.ID_CHARACTERS)
    except InvalidInput as error:
        raise InvalidItem(position, str(error)) from None
    if not name:
        raise InvalidItem(position, "id is empty")
    return name


@lru_cache(maxsize=1 << 17, typed=True)
def clean_tag(tag: Any) -> str:
    """A tag's name with no spaces around it and its accents composed. Letter case is kept."""
    return unicodedata.normalize("NFC", _as_name(tag, "a tag", limits.TAG_CHARACTERS).strip())


def clean_tag_lists(tag_lists: Iterable[Any]) -> list[list[str] | None]:
    """Each item's tags, cleaned, without blanks or repeats. None stays None."""
    cleaned: list[list[str] | None] = []
    for position, tags in enumerate(tag_lists):
        if tags is None:
            cleaned.append(None)
            continue
        try:
            if isinstance(tags, str | bytes | dict):
                raise TypeError
            if len(tags) > limits.TAGS_PER_ITEM:
                raise InvalidInput(f"tags are more than the limit of {limits.TAGS_PER_ITEM:,}")
            cleaned.append([tag for tag in dict.fromkeys(map(clean_tag, tags)) if tag])
        except TypeError:
            raise InvalidItem(position, "tags must be a list of strings") from None
        except InvalidInput as error:
            raise InvalidItem(position, str(error)) from None
    return cleaned
