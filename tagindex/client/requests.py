"""A caller's arguments as requests. What protobuf cannot hold is refused as the library would."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from tagindex.errors import InvalidInput
from tagindex.wire.methods import METHODS

_LARGEST = 2**31 - 1  # A larger `top_k` or radius means the same as this one.


def new_request(name: str, **fields: Any) -> Any:
    request = METHODS[name].request()
    for field, value in fields.items():
        if field in ("top_k", "radius") and isinstance(value, Integral):
            value = min(int(value), _LARGEST)
        try:
            request.MergeFrom(type(request)(**{field: value}))
        except (TypeError, ValueError):
            raise InvalidInput(f"{field} cannot be {value!r:.60}") from None
    return request


def names(field: str, values: Collection[Any]) -> list[str]:
    """Ids or tags as a list of strings. Whole numbers stand for their digits."""
    if isinstance(values, str):
        raise InvalidInput(f"{field} must be a list of strings, not one string")
    return [str(value) if isinstance(value, Integral) else value for value in values]


def filter_fields(
    allow: Collection[str] | None = None,
    deny: Collection[str] | None = None,
    prefix: str | None = None,
) -> dict[str, Any]:
    given: dict[str, Any] = {"prefix": prefix} if prefix else {}
    if allow is not None:
        given |= {"allow": names("allow", allow), "only_allowed": True}
    if deny is not None:
        given["deny"] = names("deny", deny)
    return {"filter": given} if given else {}


def ranking_fields(
    top_k: int | None = None,
    min_score: float | None = None,
    hamming_only: bool = False,
    **filters: Any,
) -> dict[str, Any]:
    cut = {"top_k": top_k, "min_score": min_score, "hamming_only": bool(hamming_only)}
    return cut | filter_fields(**filters)
