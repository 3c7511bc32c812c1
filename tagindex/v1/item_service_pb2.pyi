from tagindex.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class IngestRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ...) -> None: ...

class IngestResponse(_message.Message):
    __slots__ = ("version", "results", "packed_results")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PACKED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    packed_results: _types_pb2.PackedResults
    def __init__(self, version: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ..., packed_results: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ...) -> None: ...

class IngestStreamRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack", "commit")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    commit: bool
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ..., commit: _Optional[bool] = ...) -> None: ...

class IngestStreamResponse(_message.Message):
    __slots__ = ("version", "results", "packed_results", "ids")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PACKED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    version: int
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    packed_results: _types_pb2.PackedResults
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, version: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ..., packed_results: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class StoredItem(_message.Message):
    __slots__ = ("id", "tags", "suggested", "code", "text", "vector", "sparse", "rejected")
    ID_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    SUGGESTED_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    SPARSE_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    id: str
    tags: _containers.RepeatedScalarFieldContainer[str]
    suggested: _containers.RepeatedCompositeFieldContainer[_types_pb2.Hit]
    code: str
    text: str
    vector: _containers.RepeatedScalarFieldContainer[float]
    sparse: _types_pb2.SparseVector
    rejected: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., tags: _Optional[_Iterable[str]] = ..., suggested: _Optional[_Iterable[_Union[_types_pb2.Hit, _Mapping]]] = ..., code: _Optional[str] = ..., text: _Optional[str] = ..., vector: _Optional[_Iterable[float]] = ..., sparse: _Optional[_Union[_types_pb2.SparseVector, _Mapping]] = ..., rejected: _Optional[_Iterable[str]] = ...) -> None: ...

class PackedStoredItems(_message.Message):
    __slots__ = ("items", "suggested", "codes", "rejected")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    SUGGESTED_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    items: _types_pb2.PackedItems
    suggested: _types_pb2.PackedResults
    codes: _types_pb2.PackedCodes
    rejected: _types_pb2.PackedTagLists
    def __init__(self, items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., suggested: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ..., codes: _Optional[_Union[_types_pb2.PackedCodes, _Mapping]] = ..., rejected: _Optional[_Union[_types_pb2.PackedTagLists, _Mapping]] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("ids", "pack")
    IDS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    pack: bool
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., pack: _Optional[bool] = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("version", "items", "packed_items")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    version: int
    items: _containers.RepeatedCompositeFieldContainer[StoredItem]
    packed_items: PackedStoredItems
    def __init__(self, version: _Optional[int] = ..., items: _Optional[_Iterable[_Union[StoredItem, _Mapping]]] = ..., packed_items: _Optional[_Union[PackedStoredItems, _Mapping]] = ...) -> None: ...

class DeleteRequest(_message.Message):
    __slots__ = ("ids",)
    IDS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, ids: _Optional[_Iterable[str]] = ...) -> None: ...

class DeleteResponse(_message.Message):
    __slots__ = ("deleted",)
    DELETED_FIELD_NUMBER: _ClassVar[int]
    deleted: int
    def __init__(self, deleted: _Optional[int] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ("tag", "id", "top_k", "radius")
    TAG_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    tag: str
    id: str
    top_k: int
    radius: int
    def __init__(self, tag: _Optional[str] = ..., id: _Optional[str] = ..., top_k: _Optional[int] = ..., radius: _Optional[int] = ...) -> None: ...

class Neighbour(_message.Message):
    __slots__ = ("id", "distance")
    ID_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    distance: int
    def __init__(self, id: _Optional[str] = ..., distance: _Optional[int] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ("version", "items")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    version: int
    items: _containers.RepeatedCompositeFieldContainer[Neighbour]
    def __init__(self, version: _Optional[int] = ..., items: _Optional[_Iterable[_Union[Neighbour, _Mapping]]] = ...) -> None: ...

class ExportRequest(_message.Message):
    __slots__ = ("since", "omit_codes", "pack")
    SINCE_FIELD_NUMBER: _ClassVar[int]
    OMIT_CODES_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    since: str
    omit_codes: bool
    pack: bool
    def __init__(self, since: _Optional[str] = ..., omit_codes: _Optional[bool] = ..., pack: _Optional[bool] = ...) -> None: ...

class ExportResponse(_message.Message):
    __slots__ = ("version", "items", "packed_items", "deleted", "cursor")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    version: int
    items: _containers.RepeatedCompositeFieldContainer[StoredItem]
    packed_items: PackedStoredItems
    deleted: _containers.RepeatedScalarFieldContainer[str]
    cursor: str
    def __init__(self, version: _Optional[int] = ..., items: _Optional[_Iterable[_Union[StoredItem, _Mapping]]] = ..., packed_items: _Optional[_Union[PackedStoredItems, _Mapping]] = ..., deleted: _Optional[_Iterable[str]] = ..., cursor: _Optional[str] = ...) -> None: ...

class FeedbackRequest(_message.Message):
    __slots__ = ("id", "accept", "reject")
    ID_FIELD_NUMBER: _ClassVar[int]
    ACCEPT_FIELD_NUMBER: _ClassVar[int]
    REJECT_FIELD_NUMBER: _ClassVar[int]
    id: str
    accept: _containers.RepeatedScalarFieldContainer[str]
    reject: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., accept: _Optional[_Iterable[str]] = ..., reject: _Optional[_Iterable[str]] = ...) -> None: ...

class FeedbackResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
