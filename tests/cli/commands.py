"""The command as a process of its own, and files to give it."""

import json
import subprocess
import sys
from contextlib import contextmanager

from tests.documents import ROOT

TAGINDEX = [sys.executable, "-m", "tagindex"]
TICKETS = ROOT / "examples/tickets.jsonl"
NEW_TICKETS = ROOT / "examples/new_tickets.jsonl"


def write_items(path, items):
    rows = zip(items.ids, items.content, items.tags, strict=True)
    lines = (json.dumps({"id": id_, "text": text, "tags": tags}) for id_, text, tags in rows)
    path.write_text("\n".join(lines))
    return path


@contextmanager
def serving(folder, *flags):
    """The gRPC address of `tagindex serve`, which must then stop cleanly."""
    command = [*TAGINDEX, "serve", folder, "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            log = []
            while not log or '"serving"' not in log[-1]:
                log.append(server.stderr.readline())
                assert log[-1], "".join(log)
            yield json.loads(log[-1])["grpc"]
        finally:
            server.terminate()
            server.communicate(timeout=60)
    assert server.returncode == 0
