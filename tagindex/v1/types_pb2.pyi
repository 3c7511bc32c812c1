from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Item(_message.Message):
    __slots__ = ("id", "text", "vector", "sparse", "tags", "clear_tags")
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    SPARSE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    CLEAR_TAGS_FIELD_NUMBER: _ClassVar[int]
    id: str
    text: str
    vector: _containers.RepeatedScalarFieldContainer[float]
    sparse: SparseVector
    tags: _containers.RepeatedScalarFieldContainer[str]
    clear_tags: bool
    def __init__(self, id: _Optional[str] = ..., text: _Optional[str] = ..., vector: _Optional[_Iterable[float]] = ..., sparse: _Optional[_Union[SparseVector, _Mapping]] = ..., tags: _Optional[_Iterable[str]] = ..., clear_tags: _Optional[bool] = ...) -> None: ...

class SparseVector(_message.Message):
    __slots__ = ("indices", "values")
    INDICES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    indices: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, indices: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ...) -> None: ...

class PackedItems(_message.Message):
    __slots__ = ("ids", "texts", "vectors", "dimensions", "sparse_counts", "sparse_indices", "sparse_values", "tags")
    IDS_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    DIMENSIONS_FIELD_NUMBER: _ClassVar[int]
    SPARSE_COUNTS_FIELD_NUMBER: _ClassVar[int]
    SPARSE_INDICES_FIELD_NUMBER: _ClassVar[int]
    SPARSE_VALUES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    ids: _containers.RepeatedScalarFieldContainer[str]
    texts: _containers.RepeatedScalarFieldContainer[str]
    vectors: bytes
    dimensions: int
    sparse_counts: bytes
    sparse_indices: bytes
    sparse_values: bytes
    tags: PackedTagLists
    def __init__(self, ids: _Optional[_Iterable[str]] = ..., texts: _Optional[_Iterable[str]] = ..., vectors: _Optional[bytes] = ..., dimensions: _Optional[int] = ..., sparse_counts: _Optional[bytes] = ..., sparse_indices: _Optional[bytes] = ..., sparse_values: _Optional[bytes] = ..., tags: _Optional[_Union[PackedTagLists, _Mapping]] = ...) -> None: ...

class PackedTagLists(_message.Message):
    __slots__ = ("counts", "tags")
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    counts: bytes
    tags: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, counts: _Optional[bytes] = ..., tags: _Optional[_Iterable[str]] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("allow", "deny", "prefix", "only_allowed")
    ALLOW_FIELD_NUMBER: _ClassVar[int]
    DENY_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    ONLY_ALLOWED_FIELD_NUMBER: _ClassVar[int]
    allow: _containers.RepeatedScalarFieldContainer[str]
    deny: _containers.RepeatedScalarFieldContainer[str]
    prefix: str
    only_allowed: bool
    def __init__(self, allow: _Optional[_Iterable[str]] = ..., deny: _Optional[_Iterable[str]] = ..., prefix: _Optional[str] = ..., only_allowed: _Optional[bool] = ...) -> None: ...

class Hit(_message.Message):
    __slots__ = ("tag", "score", "distance")
    TAG_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    tag: str
    score: float
    distance: int
    def __init__(self, tag: _Optional[str] = ..., score: _Optional[float] = ..., distance: _Optional[int] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("id", "tags")
    ID_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    id: str
    tags: _containers.RepeatedCompositeFieldContainer[Hit]
    def __init__(self, id: _Optional[str] = ..., tags: _Optional[_Iterable[_Union[Hit, _Mapping]]] = ...) -> None: ...

class PackedResults(_message.Message):
    __slots__ = ("counts", "names", "tags", "scores", "distances")
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    DISTANCES_FIELD_NUMBER: _ClassVar[int]
    counts: bytes
    names: _containers.RepeatedScalarFieldContainer[str]
    tags: bytes
    scores: bytes
    distances: bytes
    def __init__(self, counts: _Optional[bytes] = ..., names: _Optional[_Iterable[str]] = ..., tags: _Optional[bytes] = ..., scores: _Optional[bytes] = ..., distances: _Optional[bytes] = ...) -> None: ...

class PackedCodes(_message.Message):
    __slots__ = ("codes", "bits")
    CODES_FIELD_NUMBER: _ClassVar[int]
    BITS_FIELD_NUMBER: _ClassVar[int]
    codes: bytes
    bits: int
    def __init__(self, codes: _Optional[bytes] = ..., bits: _Optional[int] = ...) -> None: ...
