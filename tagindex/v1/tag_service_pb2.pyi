from tagindex.v1 import types_pb2 as _types_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PredictRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack", "top_k", "min_score", "hamming_only", "filter")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    HAMMING_ONLY_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    top_k: int
    min_score: float
    hamming_only: bool
    filter: _types_pb2.Filter
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ..., top_k: _Optional[int] = ..., min_score: _Optional[float] = ..., hamming_only: _Optional[bool] = ..., filter: _Optional[_Union[_types_pb2.Filter, _Mapping]] = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("version", "results", "packed_results")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PACKED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    packed_results: _types_pb2.PackedResults
    def __init__(self, version: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ..., packed_results: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ...) -> None: ...

class CompleteRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack", "top_k", "min_score", "hamming_only", "filter", "ids")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    HAMMING_ONLY_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    top_k: int
    min_score: float
    hamming_only: bool
    filter: _types_pb2.Filter
    ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ..., top_k: _Optional[int] = ..., min_score: _Optional[float] = ..., hamming_only: _Optional[bool] = ..., filter: _Optional[_Union[_types_pb2.Filter, _Mapping]] = ..., ids: _Optional[_Iterable[str]] = ...) -> None: ...

class CompleteResponse(_message.Message):
    __slots__ = ("version", "results", "packed_results")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PACKED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    packed_results: _types_pb2.PackedResults
    def __init__(self, version: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ..., packed_results: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ...) -> None: ...

class LookupRadiusRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack", "radius", "filter", "ids", "codes", "packed_codes", "version")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    RADIUS_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    PACKED_CODES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    radius: int
    filter: _types_pb2.Filter
    ids: _containers.RepeatedScalarFieldContainer[str]
    codes: _containers.RepeatedScalarFieldContainer[str]
    packed_codes: _types_pb2.PackedCodes
    version: int
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ..., radius: _Optional[int] = ..., filter: _Optional[_Union[_types_pb2.Filter, _Mapping]] = ..., ids: _Optional[_Iterable[str]] = ..., codes: _Optional[_Iterable[str]] = ..., packed_codes: _Optional[_Union[_types_pb2.PackedCodes, _Mapping]] = ..., version: _Optional[int] = ...) -> None: ...

class LookupRadiusResponse(_message.Message):
    __slots__ = ("version", "results", "packed_results")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PACKED_RESULTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    results: _containers.RepeatedCompositeFieldContainer[_types_pb2.Result]
    packed_results: _types_pb2.PackedResults
    def __init__(self, version: _Optional[int] = ..., results: _Optional[_Iterable[_Union[_types_pb2.Result, _Mapping]]] = ..., packed_results: _Optional[_Union[_types_pb2.PackedResults, _Mapping]] = ...) -> None: ...

class EncodeRequest(_message.Message):
    __slots__ = ("items", "packed_items", "pack")
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACK_FIELD_NUMBER: _ClassVar[int]
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    pack: bool
    def __init__(self, items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ..., pack: _Optional[bool] = ...) -> None: ...

class EncodeResponse(_message.Message):
    __slots__ = ("version", "codes", "packed_codes")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CODES_FIELD_NUMBER: _ClassVar[int]
    PACKED_CODES_FIELD_NUMBER: _ClassVar[int]
    version: int
    codes: _containers.RepeatedScalarFieldContainer[str]
    packed_codes: _types_pb2.PackedCodes
    def __init__(self, version: _Optional[int] = ..., codes: _Optional[_Iterable[str]] = ..., packed_codes: _Optional[_Union[_types_pb2.PackedCodes, _Mapping]] = ...) -> None: ...

class RelatedTagsRequest(_message.Message):
    __slots__ = ("tag", "top_k", "filter")
    TAG_FIELD_NUMBER: _ClassVar[int]
    TOP_K_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    tag: str
    top_k: int
    filter: _types_pb2.Filter
    def __init__(self, tag: _Optional[str] = ..., top_k: _Optional[int] = ..., filter: _Optional[_Union[_types_pb2.Filter, _Mapping]] = ...) -> None: ...

class RelatedTagsResponse(_message.Message):
    __slots__ = ("version", "tags")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    version: int
    tags: _containers.RepeatedCompositeFieldContainer[_types_pb2.Hit]
    def __init__(self, version: _Optional[int] = ..., tags: _Optional[_Iterable[_Union[_types_pb2.Hit, _Mapping]]] = ...) -> None: ...

class TagInfo(_message.Message):
    __slots__ = ("tag", "count", "code", "state", "aliases")
    TAG_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    ALIASES_FIELD_NUMBER: _ClassVar[int]
    tag: str
    count: int
    code: str
    state: str
    aliases: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, tag: _Optional[str] = ..., count: _Optional[int] = ..., code: _Optional[str] = ..., state: _Optional[str] = ..., aliases: _Optional[_Iterable[str]] = ...) -> None: ...

class ListTagsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListTagsResponse(_message.Message):
    __slots__ = ("tags",)
    TAGS_FIELD_NUMBER: _ClassVar[int]
    tags: _containers.RepeatedCompositeFieldContainer[TagInfo]
    def __init__(self, tags: _Optional[_Iterable[_Union[TagInfo, _Mapping]]] = ...) -> None: ...

class AddTagRequest(_message.Message):
    __slots__ = ("tag", "items", "packed_items")
    TAG_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    PACKED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    tag: str
    items: _containers.RepeatedCompositeFieldContainer[_types_pb2.Item]
    packed_items: _types_pb2.PackedItems
    def __init__(self, tag: _Optional[str] = ..., items: _Optional[_Iterable[_Union[_types_pb2.Item, _Mapping]]] = ..., packed_items: _Optional[_Union[_types_pb2.PackedItems, _Mapping]] = ...) -> None: ...

class AddTagResponse(_message.Message):
    __slots__ = ("tag",)
    TAG_FIELD_NUMBER: _ClassVar[int]
    tag: TagInfo
    def __init__(self, tag: _Optional[_Union[TagInfo, _Mapping]] = ...) -> None: ...

class RenameTagRequest(_message.Message):
    __slots__ = ("tag", "new_name")
    TAG_FIELD_NUMBER: _ClassVar[int]
    NEW_NAME_FIELD_NUMBER: _ClassVar[int]
    tag: str
    new_name: str
    def __init__(self, tag: _Optional[str] = ..., new_name: _Optional[str] = ...) -> None: ...

class RenameTagResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class MergeTagsRequest(_message.Message):
    __slots__ = ("tag", "into")
    TAG_FIELD_NUMBER: _ClassVar[int]
    INTO_FIELD_NUMBER: _ClassVar[int]
    tag: str
    into: str
    def __init__(self, tag: _Optional[str] = ..., into: _Optional[str] = ...) -> None: ...

class MergeTagsResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class BlockTagRequest(_message.Message):
    __slots__ = ("tag",)
    TAG_FIELD_NUMBER: _ClassVar[int]
    tag: str
    def __init__(self, tag: _Optional[str] = ...) -> None: ...

class BlockTagResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class UnblockTagRequest(_message.Message):
    __slots__ = ("tag",)
    TAG_FIELD_NUMBER: _ClassVar[int]
    tag: str
    def __init__(self, tag: _Optional[str] = ...) -> None: ...

class UnblockTagResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
