"""Runs the speed benchmarks, each in a process of its own, and prints every row with a target."""

import subprocess
import sys
from pathlib import Path

from benchmarks.frame.rows import table
from benchmarks.frame.running import results_file, saved_rows, shared_parser

SPEED = [
    "peers",
    "commands",
    "command_line",
    "serving",
    "hamming_search",
    "ingest",
]


def main() -> None:
    parser = shared_parser(__doc__)
    parser.add_argument("--only", nargs="+", default=SPEED, metavar="NAME", help="benchmarks")
    parser.add_argument("--saved", action="store_true", help="print the last results, run nothing")
    given = parser.parse_args()
    flags = ["--work", given.work, "--threads", *map(str, given.threads)]
    flags += ["--quick"] * given.quick + (["--sets", *given.sets] if given.sets else [])
    rows, failed = [], []
    for name in given.only:
        results = results_file(given.work, Path(name))
        if not given.saved:
            results.unlink(missing_ok=True)
            command = [sys.executable, "-m", f"benchmarks.{name}", given.data, *flags]
            if subprocess.run(command, stdout=sys.stderr).returncode:
                failed.append(name)
        if results.exists():
            rows += saved_rows(results)
        elif name not in failed:
            failed.append(name)
    print(table(row for row in rows if row.target is not None))
    if failed:
        sys.exit(f"these benchmarks have no whole result: {', '.join(failed)}")


if __name__ == "__main__":
    main()
