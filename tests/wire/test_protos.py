import json
import re
import subprocess
import sys
from dataclasses import fields
from itertools import pairwise
from pathlib import Path

import pytest
from google.protobuf import json_format

from tagindex import errors
from tagindex.settings import Settings
from tagindex.v1 import model_service_pb2
from tagindex.wire.methods import METHODS
from tagindex.wire.records import read_settings, settings_message
from tagindex.wire.status import status_of
from tagindex_server import json_messages

PROTO = Path(__file__).parents[2] / "proto"
MESSAGES = [kind for method in METHODS.values() for kind in (method.request, method.response)]


def test_the_generated_code_is_current():
    subprocess.run([sys.executable, PROTO / "generate.py", "--check"], check=True)


def test_everything_is_commented():
    declaration = re.compile(r"\s*(service|rpc|message|enum) |.* = \d+;")
    for file in PROTO.rglob("*.proto"):
        for before, line in pairwise(file.read_text().splitlines()):
            assert before.lstrip().startswith("//") or not declaration.match(line), line


def test_settings_cross_whole():
    declared = model_service_pb2.Settings.DESCRIPTOR.fields_by_name
    assert set(declared) == {field.name for field in fields(Settings)}
    for settings in (Settings(), Settings(precision=0.9, rotation=False, seed=2**40, balance=0)):
        assert read_settings(settings_message(settings)) == settings
    assert read_settings(model_service_pb2.Settings()) == Settings()


def test_every_error_has_its_own_status():
    # Not the exporters' errors, which never cross the wire.
    for kind in (
        k for k in errors.TagindexError.__subclasses__() if k.__module__ == errors.__name__
    ):
        assert status_of(kind("why")).error == kind.__name__
    assert "secret" not in status_of(KeyError("secret")).message


def filled(message):
    """With every field set."""
    for field in message.DESCRIPTOR.fields:
        held = getattr(message, field.name)
        if field.message_type:
            filled(held.add() if field.is_repeated else held)
            continue
        samples = {field.TYPE_STRING: 'é"\n', field.TYPE_BYTES: b"\xfb\xff", field.TYPE_BOOL: True}
        samples |= {field.TYPE_FLOAT: 0.1, field.TYPE_DOUBLE: 0.1, field.TYPE_UINT64: 2**60}
        value = samples.get(field.type, 2)
        held.append(value) if field.is_repeated else setattr(message, field.name, value)
    return message


@pytest.mark.parametrize("kind", MESSAGES, ids=lambda kind: kind.__name__)
def test_our_json_is_protobufs_json(kind):
    for message in (kind(), filled(kind())):
        standard = json_format.MessageToDict(
            message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
        )
        assert json.loads(json_messages.encode(message)) == standard
        if kind.__name__.endswith("Request"):
            for text in (json.dumps(standard), json_format.MessageToJson(message)):
                assert json_messages.decode(kind, text.encode()) == message
