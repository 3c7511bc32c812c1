"""An index of OpenSearch or Elasticsearch as the target of a push."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote, urlsplit

import orjson

from tagindex.errors import InvalidInput
from tagindex.exporters import FIELD_PREFIX
from tagindex.exporters.bulk import bulk_body
from tagindex.exporters.engine import EngineError, EngineUnavailable, Outcome, official_client
from tagindex.exporters.records import Update

_RETRYABLE = {408, 409, 429, 502, 503, 504}
_ID_BYTES = 512  # No document has a longer id, and naming one fails the whole request.
_TIMEOUT_SECONDS = 120


class SearchIndex:
    """The two engines share this part of their API, and differ in their client and vector type.

    Credentials stand in the URL, or in TAGINDEX_ENGINE_PASSWORD or TAGINDEX_ENGINE_API_KEY.
    `knn=False` maps codes as plain bytes, for an engine that has no vector search.
    """

    def __init__(
        self,
        product: Literal["opensearch", "elasticsearch"],
        url: str,
        index: str,
        *,
        prefix: str = FIELD_PREFIX,
        knn: bool = True,
        ca_file: Path | None = None,
    ) -> None:
        if not re.fullmatch(r'[^\s,*?"<>|/\\#_][^\s,*?"<>|/\\#]*', index):
            raise InvalidInput(f"{index!r} is not the name of one index")
        address, login = _split_login(url)
        self.name = f"{address}/{index} ({prefix}*)"
        self._product, self._index, self._prefix, self._knn = product, index, prefix, knn
        options: dict[str, Any] = {"max_retries": 0}
        if ca_file:
            options["ca_certs"] = str(ca_file)
        if product == "opensearch":
            library = official_client("opensearchpy", product)
            self._errors = library.OpenSearchException
            self._client = library.OpenSearch(
                address, http_auth=login, timeout=_TIMEOUT_SECONDS, **options
            )
        else:
            library = official_client("elasticsearch", product)
            self._errors = (library.ApiError, library.TransportError)
            key = os.environ.get("TAGINDEX_ENGINE_API_KEY", "").strip()
            options |= {"api_key": key} if key else {"basic_auth": login}
            self._client = library.Elasticsearch(
                address, request_timeout=_TIMEOUT_SECONDS, **options
            )

    def schema(self, bits: int | None) -> str:
        return orjson.dumps({"properties": self._fields(bits)}, option=orjson.OPT_INDENT_2).decode()

    def check(self, bits: int | None) -> None:
        names = list(self._fields(bits))
        indexes = self._call(self._client.indices.get_field_mapping, fields=",".join(names))
        if len(indexes) != 1:
            raise EngineError(f"{self.name} is an alias of {len(indexes)} indexes; name one")
        mappings = next(iter(indexes.values()))["mappings"]
        for name in names:
            if name not in mappings:
                raise EngineError(
                    f"{self.name} has no field {name}; --print-schema prints the mapping to add"
                )
        if bits:
            [code] = mappings[f"{self._prefix}code"]["mapping"].values()
            mapped = code.get("dimension", code.get("dims", bits))
            if mapped != bits:
                raise EngineError(
                    f"{self.name} holds codes of {mapped} bits, and this version's have {bits}; "
                    "map new fields under another --field-prefix"
                )

    def remove_codes_except(self, version: int) -> None:
        code = f"{self._prefix}code"
        stale = {
            "filter": {"exists": {"field": code}},
            "must_not": {"term": {f"{self._prefix}version": version}},
        }
        request = {
            "query": {"bool": stale},
            "script": {"source": "ctx._source[params.code] = null", "params": {"code": code}},
            "conflicts": "proceed",
            "max_docs": 10_000,  # Keeps each request short.
        }
        while True:
            self._call(self._client.indices.refresh)
            reply = self._call(self._client.update_by_query, body=request)
            if reply["failures"] or reply["timed_out"]:
                raise EngineUnavailable(f"{self.name} did not remove all the old codes")
            if not reply["total"]:
                return

    def update(self, updates: Sequence[Update]) -> Outcome:
        outcome = Outcome({u.id for u in updates if len(u.id.encode()) > _ID_BYTES})
        sent = [update for update in updates if update.id not in outcome.missing]
        if not sent:
            return outcome
        # `_bulk` answers 200 even when items fail.
        reply = self._call(self._client.bulk, body=bulk_body(sent, self._prefix))
        for update, item in zip(sent, reply["items"], strict=True):
            status, error = item["update"]["status"], item["update"].get("error")
            if error and error["type"] == "document_missing_exception":
                outcome.missing.add(update.id)
            elif error:
                retryable = status in _RETRYABLE or error["type"] == "node_closed_exception"
                failed = outcome.busy if retryable else outcome.refused
                failed[update.id] = f"{error['type']}: {error.get('reason')}"
        return outcome

    def close(self) -> None:
        self._client.close()

    def _fields(self, bits: int | None) -> dict[str, dict[str, Any]]:
        fields: dict[str, dict[str, Any]] = {
            "suggested": {"type": "keyword"},
            "version": {"type": "long"},
        }
        if bits and not self._knn:
            fields["code"] = {"type": "byte", "index": False}
        elif bits and self._product == "opensearch":
            binary = {"data_type": "binary", "space_type": "hamming"}
            fields["code"] = {"type": "knn_vector", "dimension": bits, **binary}
        elif bits:
            fields["code"] = {"type": "dense_vector", "dims": bits, "element_type": "bit"}
        return {self._prefix + name: mapping for name, mapping in fields.items()}

    def _call(self, method: Callable[..., Any], **arguments: Any) -> Any:
        try:
            return method(index=self._index, **arguments)
        except self._errors as error:
            status = getattr(error, "status_code", None)
            if not isinstance(status, int):
                raise EngineUnavailable(f"{self.name} does not answer: {error}") from None
            if status in (401, 403):
                raise EngineError(f"{self.name} denied access: {error}") from None
            kind = EngineUnavailable if status in _RETRYABLE or status == 500 else EngineError
            raise kind(f"{self.name}: {error}") from None


def _split_login(url: str) -> tuple[str, tuple[str, str] | None]:
    """The address without its credentials, and those. No message quotes the URL."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError
        if parts.query or parts.fragment or "@" in parts.path:
            raise ValueError
    except (ValueError, KeyError):
        raise InvalidInput(
            "the engine's URL must be http[s]://[USER[:PASSWORD]@]HOST[:PORT], "
            "with any / ? # or @ in the password percent-encoded"
        ) from None
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    address = f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/')}"
    if not parts.username:
        return address, None
    password = unquote(parts.password or "") or os.environ.get("TAGINDEX_ENGINE_PASSWORD", "")
    return address, (unquote(parts.username), password)
