"""Files to give the commands."""

import json

from tests.documents import ROOT

TICKETS = ROOT / "examples/tickets.jsonl"
NEW_TICKETS = ROOT / "examples/new_tickets.jsonl"


def write_items(path, items):
    rows = zip(items.ids, items.content, items.tags, strict=True)
    lines = (json.dumps({"id": id_, "text": text, "tags": tags}) for id_, text, tags in rows)
    path.write_text("\n".join(lines))
    return path
