import json
import shutil
from typing import NamedTuple

import pytest

from tagindex.cli import run
from tests.cli.samples import TICKETS


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return [json.loads(line) for line in self.out.split("\n")[:-1]]

    @property
    def error(self):
        """The one line of a failure."""
        assert self.status != 0
        [line] = [line for line in self.err.splitlines() if line.startswith("tagindex: error: ")]
        assert self.err.endswith(line + "\n")
        return line


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        try:
            status = run(list(map(str, words)))
        except SystemExit as stop:
            status = stop.code
        return Done(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def trained_tickets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "tickets"
    assert run(["train", str(folder), str(TICKETS), "--bits", "64"]) == 0
    return folder


@pytest.fixture
def tickets(trained_tickets, tmp_path):
    return shutil.copytree(trained_tickets, tmp_path / "tickets")
