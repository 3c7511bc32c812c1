"""Runs the examples of a Markdown page as a reader would: in order, in one folder."""

import contextlib
import io
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

# `tagindex serve` runs on in the background, as if in another terminal.
SHELL = f"""
set -euo pipefail
tagindex() {{
  local command=({shlex.quote(sys.executable)} -m tagindex "$@")
  if [ "$1" != serve ]; then "${{command[@]}}"; return; fi
  local log; log=$(mktemp serve.XXXXXX)
  "${{command[@]}}" >"$log" 2>&1 &
  echo $! >>servers.pids
  until grep -q '"serving"' "$log"; do kill -0 $! || {{ cat "$log"; return 1; }}; sleep 0.1; done
}}
"""


def blocks(page):
    """The language and text of each fenced block."""
    return re.findall(r"^```(\w+)\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run_blocks(chosen, folder):
    """Runs `sh` and `python` blocks beside a copy of `examples/`, and returns what each printed."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    names, printed, pids = {"__name__": "__main__"}, [], folder / "servers.pids"
    try:
        with contextlib.chdir(folder):
            for language, code in chosen:
                printed.append(run_python(code, names) if language == "python" else run_shell(code))
    finally:
        for pid in pids.read_text().split() if pids.exists() else []:
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGTERM)
    return printed


def run_python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, names)
    return output.getvalue()


def run_shell(code):
    done = subprocess.run(["bash", "-c", SHELL + code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
    return done.stdout
