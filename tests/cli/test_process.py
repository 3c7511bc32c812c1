"""What only a real process shows: imports, terminals, pipes and signals."""

import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pytest

from tests.cli.samples import TICKETS, write_items
from tests.documents import blocks, run_blocks
from tests.planted import planted
from tests.server.running import TAGINDEX


def on_a_terminal(*words):
    reading, writing = pty.openpty()
    with subprocess.Popen([*TAGINDEX, *words], stdout=writing, stderr=writing):
        os.close(writing)
        shown = b""
        with suppress(OSError):  # How Linux ends a terminal's output.
            while chunk := os.read(reading, 65_536):
                shown += chunk
    os.close(reading)
    return shown.decode().replace("\r\n", "\n")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "tagindex", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--bits" in done.stdout
    assert "tagindex.settings" in imported
    assert not imported & {"numpy", "scipy", "faiss", "numba", "grpc", "pyarrow", "tqdm"}


def test_a_terminal_gets_a_table_and_no_escapes(cli, tickets, tmp_path):
    name = "\x1b[31m\x9b2J\u202e日本"
    assert cli("tags", "rename", tickets, "billing", name).status == 0
    query = ["predict", tickets, "--text", "invoice charged card", "--top-k", "2"]
    header, first, second = on_a_terminal(*query).splitlines()
    assert header.split() == ["ID", "VERSION", "TAG", "SCORE", "DISTANCE"]
    assert first.split()[:3] == ["1", "1", r"\x1b[31m\x9b2J\u202e日本"]
    assert first.index("日本") + 6 == header.index("SCORE")  # Each takes two columns.
    assert second.index(second.split()[0]) == header.index("TAG")
    as_json = on_a_terminal(*query, "--json").strip()
    assert as_json.isprintable()
    assert json.loads(as_json)["tags"][0]["tag"] == name
    assert "--output" in on_a_terminal("export", tickets, "--format", "parquet")


def test_a_closed_pipe_is_quiet_and_keeps_what_was_ingested(cli, tickets, tmp_path):
    file = write_items(tmp_path / "many.jsonl", planted(count=5_000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*TAGINDEX, "ingest", tickets, file], **pipes) as process:
        assert json.loads(process.stdout.readline())["id"] == "item-0"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert cli("info", tickets).rows[0]["items"] == 5_174


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_nothing(tmp_path, number):
    folder = tmp_path / "new" / "tickets"
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*TAGINDEX, "train", folder, "-"], preexec_fn=heed, **pipes) as process:
        process.stdin.write(TICKETS.read_bytes() * 10)  # More than a pipe holds: it is reading.
        process.stdin.flush()
        assert folder.exists()
        process.send_signal(number)
        process.stdin.close()  # Ctrl-C stops the writer of a pipe too.
        assert process.wait(30) == 128 + number
        assert process.stderr.read() == b"tagindex: interrupted\n"
    assert not any(tmp_path.iterdir())


def test_the_manuals_examples_run(tmp_path):
    examples = [block for block in blocks("docs/cli.md") if block[0] == "sh"]
    printed = run_blocks(examples, tmp_path)
    assert len(printed) == 7
    assert all(printed)
