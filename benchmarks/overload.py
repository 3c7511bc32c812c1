"""Two workers offered five times what they can take: memory, health, recovery, a killed worker."""

import os
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from benchmarks.frame import Row, Run, main
from benchmarks.serving.load import Load, Served, events, serving, trained

_CONNECTIONS = 8
_PROBE_SECONDS = 2.0  # A health check that takes longer counts as failed.


def measure(run: Run, *, seconds: int = 12, times: int = 5) -> Iterator[Row]:
    seconds = 3 if run.quick else seconds
    for dataset in run.datasets("debtags"):
        with serving(trained(run, dataset), "--workers", 2) as server:
            for size, calls in ((256, 400), (1, 4_000)):
                load = Load(run.scratch / "request", dataset.test.content[:size], packed=size > 1)
                what = f"{dataset.name}, {size} a call, offered {times}x"
                yield from _overload(what, server, load, calls, times, seconds)
            yield _replacement(server)


def _overload(
    what: str, server: Served, load: Load, calls: int, times: int, seconds: int
) -> Iterator[Row]:
    def capacity() -> float:
        return median(load.checked_rate(server, calls, 2 * _CONNECTIONS, 2) for _ in range(5))

    before, idle, counts = capacity(), _resident_mb(server), server.calls()
    pace = f"{times * before / _CONNECTIONS:.0f}"
    line = load.command(server.grpc, "-c", _CONNECTIONS, "-m", 1000, "--rps", pace, "-D", seconds)
    probes, memory = [], []
    with (
        grpc.insecure_channel(server.grpc) as channel,
        subprocess.Popen(line, stdout=subprocess.DEVNULL) as generator,
    ):
        while generator.poll() is None:
            probes.append(_probe(HealthStub(channel), server))
            memory.append(_resident_mb(server))
            time.sleep(0.1)
    answered, refused = (now - then for now, then in zip(server.calls(), counts, strict=True))
    time.sleep(1)
    after = capacity()

    taken = f"{answered / seconds:,.0f} answered and {refused / seconds:,.0f} refused a second"
    share = 100 * answered / seconds / before
    yield Row(f"{what}: calls answered", "the rate before", share, unit="%", detail=taken)
    first, second = max(memory[: len(memory) // 2]), max(memory[len(memory) // 2 :])
    sizes = f"{idle:.0f} MB before, {first:.0f} MB, then {second:.0f} MB"
    growth = second / first
    yield Row(f"{what}: peak memory, second half", "first half", growth, 1.1, True, detail=sizes)
    for face, waits in zip(("gRPC", "HTTP"), zip(*probes, strict=True), strict=True):
        good = 100 * sum(wait < _PROBE_SECONDS for wait in waits) / len(waits)
        detail = f"median {1000 * median(waits):.0f} ms, slowest {1000 * max(waits):.0f} ms"
        yield Row(f"{what}: {face} health checks passed", "all", good, 100, unit="%", detail=detail)
    rates = f"{after:,.0f} against {before:,.0f} calls/s"
    yield Row(f"{what}: rate after", "before", 100 * after / before, 90, unit="%", detail=rates)


def _probe(health: HealthStub, server: Served) -> tuple[float, float]:
    """The seconds that each health check took. Infinite for one that failed."""
    start = time.perf_counter()
    try:
        status = health.Check(HealthCheckRequest(), timeout=_PROBE_SECONDS).status
    except grpc.RpcError:
        status = None
    middle = time.perf_counter()
    by_http = server.get("/health")[0] == 200
    return (
        middle - start if status == HealthCheckResponse.SERVING else float("inf"),
        time.perf_counter() - middle if by_http else float("inf"),
    )


def _resident_mb(server: Served) -> float:
    pids = server.pid, events(server.log, "worker ready")[-1]["pid"]
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def _replacement(server: Served) -> Row:
    ready, start = events(server.log, "worker ready"), time.perf_counter()
    os.kill(ready[-1]["pid"], signal.SIGKILL)
    while events(server.log, "worker ready") == ready:
        assert time.perf_counter() < start + 120, "the worker was not replaced"
        time.sleep(0.05)
    return Row("replacing a killed worker", "", time.perf_counter() - start, unit=" s")


if __name__ == "__main__":
    main(measure)
