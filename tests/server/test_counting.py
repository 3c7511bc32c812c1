"""A request that would swell when parsed is refused first."""

from types import SimpleNamespace

import numpy as np
import pytest

from tagindex import limits
from tagindex.errors import InvalidInput, TooLarge
from tagindex.v1.tag_service_pb2 import PredictRequest
from tagindex.wire.methods import METHODS
from tagindex_server import grpc_api, json_messages

NEVER_PARSED = SimpleNamespace(DESCRIPTOR=PredictRequest.DESCRIPTOR)
TOO_MANY = limits.MESSAGE_VALUES + 1


def test_millions_of_empty_items():
    with pytest.raises(TooLarge, match="a batch of 2,000,000"):
        grpc_api._decode(NEVER_PARSED, b"\x0a\x00" * 2_000_000)
    with pytest.raises(TooLarge, match="brackets"):
        json_messages.decode(NEVER_PARSED, b'{"items": [' + b"{}," * TOO_MANY + b"{}]}")


def test_millions_of_nested_strings():
    request = PredictRequest(top_k=-1, min_score=0.5)
    request.packed_items.tags.tags.extend([""] * TOO_MANY)
    with pytest.raises(TooLarge, match="strings"):
        grpc_api._decode(NEVER_PARSED, request.SerializeToString())


def test_a_full_batch_passes():
    item = {"id": "x" * 200, "sparse": {"indices": [1], "values": [1]}, "tags": ["a", "b"]}
    request = PredictRequest(items=[item] * limits.BATCH_ITEMS, filter={"deny": ["a"]})
    assert grpc_api._decode(PredictRequest, request.SerializeToString()) == request


@pytest.mark.parametrize("name", METHODS)
def test_noise_is_refused(name):
    with pytest.raises(InvalidInput):
        grpc_api._decode(METHODS[name].request, np.random.default_rng(0).bytes(2**20))
