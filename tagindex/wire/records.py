"""Stored items, tags and versions as messages."""

import json
from dataclasses import asdict
from typing import Any

from tagindex.api import Description, Stored, TagInfo, VersionInfo
from tagindex.codes import hex_codes
from tagindex.items import Items
from tagindex.settings import Settings
from tagindex.v1 import model_service_pb2 as models
from tagindex.v1 import tag_service_pb2 as tags
from tagindex.wire.hits import add_hits, pack_codes, pack_hits, unpack_codes, unpack_hits
from tagindex.wire.items import (
    add_content,
    pack_content,
    pack_tag_lists,
    unpack_content,
    unpack_tag_lists,
)


def version_of(stored: Stored) -> int:
    return 0 if stored.suggested is None else stored.suggested.version


def add_stored(response: Any, stored: Stored, pack: bool, items: Items | None = None) -> None:
    """Fills in the answer of Export, or with `items` that of Get."""
    response.version = version_of(stored)
    (_pack_stored if pack else _add_plain_stored)(response, stored, items)


def _pack_stored(response: Any, stored: Stored, items: Items | None) -> None:
    packed = response.packed_items
    packed.items.ids.extend(stored.ids)
    pack_tag_lists(packed.items.tags, stored.tags)
    if stored.suggested is not None:
        pack_hits(packed.suggested, stored.suggested)
    if stored.codes is not None:
        pack_codes(packed.codes, stored.codes)
    if items is not None:
        pack_content(packed.items, items.content)
        if items.rejected is not None:
            pack_tag_lists(packed.rejected, items.rejected)


def _add_plain_stored(response: Any, stored: Stored, items: Items | None) -> None:
    add = response.items.add
    messages = [add(id=id_, tags=own) for id_, own in zip(stored.ids, stored.tags, strict=True)]
    if stored.suggested is not None:
        for message, row in zip(messages, stored.suggested, strict=True):
            add_hits(message.suggested, row)
    if stored.codes is not None:
        for message, code in zip(messages, hex_codes(stored.codes), strict=True):
            message.code = code
    if items is not None:
        add_content(messages, items.content)
        for message, rejected in zip(messages, items.rejected or (), strict=False):
            message.rejected.extend(rejected)


def unpack_stored(response: Any) -> Stored:
    packed = response.packed_items
    ids = packed.items.ids[:]
    return Stored(
        ids,
        unpack_tag_lists(packed.items.tags, len(ids)),
        unpack_hits(response.version, packed.suggested) if response.version else None,
        unpack_codes(packed.codes) if packed.HasField("codes") else None,
    )


def unpack_stored_items(response: Any) -> tuple[Items, Stored]:
    packed, stored = response.packed_items, unpack_stored(response)
    rejected = None
    if packed.HasField("rejected"):
        rejected = unpack_tag_lists(packed.rejected, len(stored.ids))
    return Items(stored.ids, unpack_content(packed.items), list(stored.tags), rejected), stored


def tag_message(info: TagInfo) -> tags.TagInfo:
    code = info.code.hex() if info.code else ""
    return tags.TagInfo(
        tag=info.tag, count=info.count, code=code, state=info.state, aliases=info.aliases
    )


def read_tag(message: tags.TagInfo) -> TagInfo:
    code = bytes.fromhex(message.code) or None
    return TagInfo(message.tag, message.count, code, message.state, tuple(message.aliases))


def settings_message(settings: Settings) -> models.Settings:
    return models.Settings(**asdict(settings))


def read_settings(message: models.Settings) -> Settings:
    return Settings(**{field.name: value for field, value in message.ListFields()})


def version_message(info: VersionInfo) -> models.VersionInfo:
    fields = asdict(info)
    return models.VersionInfo(validation_json=json.dumps(fields.pop("validation")), **fields)


def read_version(message: models.VersionInfo) -> VersionInfo:
    return VersionInfo(
        version=message.version,
        active=message.active,
        created=message.created,
        settings=read_settings(message.settings),
        items=message.items,
        tags=message.tags,
        threshold=message.threshold,
        radius=message.radius,
        validation=json.loads(message.validation_json),
        held_back=message.held_back if message.HasField("held_back") else None,
    )


def description_message(description: Description) -> models.DescribeResponse:
    return models.DescribeResponse(
        kind=description.kind,
        dimensions=description.dimensions,
        items=description.items,
        read_only=description.read_only,
        active=version_message(description.active) if description.active else None,
    )


def read_description(message: Any) -> Description:
    return Description(
        kind=message.kind or None,
        dimensions=message.dimensions if message.HasField("dimensions") else None,
        items=message.items,
        read_only=message.read_only,
        active=read_version(message.active) if message.HasField("active") else None,
    )
