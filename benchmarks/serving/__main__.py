"""gRPC and HTTP: one item a call against an empty handler, and batches against the library.

Single items have 32 calls in flight and batches 4. Every call of a run sends the same request.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from statistics import median

from benchmarks.frame import Row, Run, main, median_seconds
from benchmarks.serving.load import TOP_K, Load, Served, empty_server, serving, trained
from tagindex.client import Client
from tagindex.collection import Collection
from tagindex.items import Content
from tagindex.wire.items import content_sizes

_BATCH = 256
_STOCK = ("thread pool", "asyncio")  # The two servers that grpcio comes with.


def measure(run: Run) -> Iterator[Row]:
    for dataset in run.datasets("debtags", "debtags_minilm", "citeulike_t"):
        folder, batch = trained(run, dataset), dataset.test.content[:_BATCH]
        for threads in run.each_thread_count():
            with serving(folder, "--threads", threads) as server:
                if threads == run.threads[0]:  # One item never uses a second thread.
                    yield from _single(run, dataset.name, server, batch)
                with Collection(folder, mode="read") as library:
                    yield from _batches(run, dataset.name, server, library, batch, threads)


def _in_turns(run: Run, meters: dict[str, Callable[[], float]]) -> dict[str, float]:
    """The median of each rate. Taking turns shares out whatever else the machine does."""
    rounds = [
        {name: meter() for name, meter in meters.items()} for _ in range(2 if run.quick else 6)
    ]
    return {name: median(rates[name] for rates in rounds[1:]) for name in meters}


def _single(run: Run, name: str, server: Served, batch: Content) -> Iterator[Row]:
    middling = int(content_sizes(batch).argsort()[_BATCH // 2])
    item, calls = batch[middling : middling + 1], 1_000 if run.quick else 4_000
    grpc = Load(run.scratch / "grpc", item, packed=False)
    http = Load(run.scratch / "http", item, packed=False, http=True)
    with ExitStack() as stack:
        meters: dict[str, Callable[[], float]] = {
            kind: partial(grpc.rate, stack.enter_context(empty_server(kind)), calls, 4, 8)
            for kind in (*_STOCK, "uvloop")
        }
        meters["aiohttp"] = partial(
            http.rate, stack.enter_context(empty_server("aiohttp")), calls, 32
        )
        meters["gRPC"] = partial(grpc.checked_rate, server, calls, 4, 8)
        meters["HTTP"] = partial(http.checked_rate, server, calls, 32)
        alone = stack.enter_context(empty_server("asyncio"))
        meters["empty, alone"] = partial(grpc.rate, alone, calls // 4, 1)
        meters["gRPC, one caller"] = partial(grpc.checked_rate, server, calls // 4, 1)
        rates = _in_turns(run, meters)
    stock = max(_STOCK, key=rates.__getitem__)
    for face, other, against, target in [
        ("gRPC", stock, f"an empty grpcio handler ({stock}, the faster of its two servers)", 65),
        ("gRPC", "uvloop", "an empty grpcio handler on uvloop, as tagindex runs it", None),
        ("gRPC, one caller", "empty, alone", "an empty grpcio handler (asyncio)", None),
        ("HTTP", stock, "an empty grpcio handler", None),
        ("HTTP", "aiohttp", "an empty aiohttp handler", None),
    ]:
        detail = f"{rates[face]:,.0f} against {rates[other]:,.0f} calls/s"
        share = 100 * rates[face] / rates[other]
        yield Row(
            f"{face}, one item a call, {name}", against, share, target, unit="%", detail=detail
        )


def _batches(
    run: Run, name: str, server: Served, library: Collection, batch: Content, threads: int
) -> Iterator[Row]:
    def rate_of(api: Client | Collection, runs: int = 5) -> float:
        return 1 / median_seconds(lambda: api.predict(batch, top_k=TOP_K), runs)

    calls = max(int(rate_of(library) * (0.1 if run.quick else 0.5)), 8)

    def load(packed: bool, http: bool) -> Callable[[], float]:
        request = Load(run.scratch / f"{packed}-{http}", batch, packed=packed, http=http)
        return partial(request.checked_rate, server, calls if packed else max(calls // 4, 8), 4)

    with Client(server.grpc) as client, empty_server("uvloop") as empty:
        assert client.predict(batch, top_k=TOP_K) == library.predict(batch, top_k=TOP_K)
        meters: dict[str, Callable[[], float]] = {
            "library": partial(rate_of, library, calls),
            "gRPC": load(packed=True, http=False),
            "an empty gRPC handler": partial(
                Load(run.scratch / "empty", batch, packed=True).rate, empty, calls, 4
            ),
            "gRPC, plain form,": load(packed=False, http=False),
            "HTTP": load(packed=True, http=True),
            "HTTP, plain form,": load(packed=False, http=True),
            "one Python client": partial(rate_of, client, calls // 2),
        }
        rates = {face: _BATCH * rate for face, rate in _in_turns(run, meters).items()}
    local = rates.pop("library")
    for face, rate in rates.items():
        yield Row(
            f"{face} in batches of {_BATCH}, {name}",
            "the library",
            100 * rate / local,
            80 if face == "gRPC" else None,
            unit="%",
            threads=threads,
            detail=f"{rate:,.0f} against {local:,.0f} items/s",
        )


if __name__ == "__main__":
    main(measure)
