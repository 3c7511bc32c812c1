"""Runs a command and writes its wall time, CPU time and peak memory to a file descriptor.

A child inherits its parent's peak memory, so commands start from this small go-between.
"""

import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path


def resident_bytes(pid: int | str) -> int:
    """Of a process and its descendants. Zero if it has ended, or where there is no /proc."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = " ".join(f.read_text() for f in Path(f"/proc/{pid}/task").glob("*/children"))
    except OSError:
        return 0
    return pages * resource.getpagesize() + sum(map(resident_bytes, children.split()))


def sample(pid: int, samples: list[int]) -> None:
    while True:
        time.sleep(0.1)
        samples.append(resident_bytes(pid))


if __name__ == "__main__":
    start, samples = time.perf_counter(), [0, 0]
    command = subprocess.Popen(sys.argv[2:])
    threading.Thread(target=sample, args=(command.pid, samples), daemon=True).start()
    status = command.wait()
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    largest = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    # A sum must last for two samples: a process counts twice for an instant when it forks.
    peak = max(largest, *map(min, samples, samples[1:]))
    os.write(int(sys.argv[1]), f"{seconds} {used.ru_utime + used.ru_stime} {peak}".encode())
    sys.exit(status)
