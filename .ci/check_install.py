"""Installs the last commit from a built wheel and from a git URL. Each must train and serve."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PIP_INSTALL = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
ASK = """
import sys, tagindex, tagindex_server
from pathlib import Path
from tagindex.client import Client

for package in (tagindex, tagindex_server):
    folder = Path(package.__file__).parent
    assert folder.is_relative_to(sys.prefix), folder
    assert (folder / "py.typed").exists(), folder
with Client(sys.argv[1]) as client:
    print(client.predict("I was charged twice on my card", top_k=1)[0][0].tag)
"""


def run(*command, folder):
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def check(requirement, folder):
    folder.mkdir()
    python, tagindex = folder / "venv/bin/python", folder / "venv/bin/tagindex"
    shutil.copy(ROOT / "examples/tickets.jsonl", folder)
    run(sys.executable, "-m", "venv", "venv", folder=folder)
    run(python, *PIP_INSTALL, requirement, folder=folder)
    run(tagindex, "train", "tickets", "tickets.jsonl", "--json", "--report=r.html", folder=folder)
    serve = [tagindex, "serve", "tickets", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                if '"serving"' in line:
                    break
                print(line, end="")
            else:
                sys.exit(f"the server of {requirement} did not start")
            answer = run(python, "-c", ASK, json.loads(line)["grpc"], folder=folder).strip()
        finally:
            server.terminate()
    if (answer, server.returncode) != ("billing", 0):
        sys.exit(f"{requirement} answered {answer!r}, and exited with {server.returncode}")
    print(f"{requirement} trains and serves")


def main():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        url = f"git+{ROOT.as_uri()}"
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", url, folder=scratch)
        [wheel] = scratch.glob("*.whl")
        check(wheel, scratch / "wheel")
        check(url, scratch / "git")


if __name__ == "__main__":
    main()
