"""A caller's arguments as requests. What protobuf cannot hold is refused as the library would."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

from tagindex.errors import InvalidInput
from tagindex.items import clean_tag
from tagindex.wire.methods import METHODS

_LARGEST = 2**31 - 1  # A larger `top_k` or radius means the same as this one.


def new_request(name: str, **fields: Any) -> Any:
    request = METHODS[name].request()
    for field, value in fields.items():
        if field in ("top_k", "radius") and isinstance(value, Integral):
            value = min(int(value), _LARGEST)
        if field == "id" and isinstance(value, Integral):
            value = str(value)
        try:
            request.MergeFrom(type(request)(**{field: value}))
        except (TypeError, ValueError):
            raise InvalidInput(f"{field} cannot be {value!r:.60}") from None
    return request


def tag_list(field: str, tags: Collection[Any]) -> list[str]:
    return list(map(clean_tag, _listed(field, tags)))


def _listed(field: str, values: Collection[Any]) -> Collection[Any]:
    if isinstance(values, str):
        raise InvalidInput(f"{field} must be a list, not one string")
    return values


def filter_fields(
    allow: Collection[str] | None = None,
    deny: Collection[str] | None = None,
    prefix: str | None = None,
) -> dict[str, Any]:
    given: dict[str, Any] = {"prefix": prefix} if prefix else {}
    if allow is not None:
        given |= {"allow": tag_list("allow", allow), "only_allowed": True}
    if deny is not None:
        given["deny"] = tag_list("deny", deny)
    return {"filter": given} if given else {}


def ranking_fields(
    top_k: int | None = None,
    min_score: float | None = None,
    hamming_only: bool = False,
    **filters: Any,
) -> dict[str, Any]:
    cut = {"top_k": top_k, "min_score": min_score, "hamming_only": bool(hamming_only)}
    return cut | filter_fields(**filters)
