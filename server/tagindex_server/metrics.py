"""Prometheus metrics. Each worker counts in its own row of a table in shared memory.

Any worker can then answer a scrape for all, and the counts outlive a worker that is replaced.
"""

import mmap
import os
from bisect import bisect_left
from collections.abc import Iterator
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
from grpc import StatusCode
from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily as Counter
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.core import HistogramMetricFamily as Histogram

from tagindex.hits import Hits
from tagindex.v1.model_service_pb2 import DescribeResponse, Job, JobState
from tagindex.wire.methods import METHODS

_SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
_CODES = [code.name for code in StatusCode]
_SERIES = list(product(("grpc", "http"), METHODS))

# A row holds these totals, then for each series its calls by code, its calls by latency
# bucket, and their seconds.
_IN_FLIGHT, _ANSWERS, _EMPTY, _RESTARTS = _TOTALS = range(4)
_WIDTH = len(_CODES) + len(_SECONDS) + 2
_ROW = len(_TOTALS) + len(_SERIES) * _WIDTH
_STARTS = {series: len(_TOTALS) + place * _WIDTH for place, series in enumerate(_SERIES)}
_CODE_PLACES = {code: place for place, code in enumerate(_CODES)}


class Metrics:
    def __init__(self, descriptor: int, workers: int, worker: int) -> None:
        """Maps the table from the open file that all workers share."""
        self.descriptor = descriptor
        os.ftruncate(descriptor, 8 * _ROW * workers)
        self._table = np.frombuffer(mmap.mmap(descriptor, 0), np.float64).reshape(workers, _ROW)
        self._row: Any = self._table[worker].data  # A memoryview is quicker for single values.
        self._row[_IN_FLIGHT] = 0

    def start_call(self) -> None:
        self._row[_IN_FLIGHT] += 1

    def end_call(self, transport: str, method: str, code: str, seconds: float) -> None:
        row, start = self._row, _STARTS[transport, method]
        row[_IN_FLIGHT] -= 1
        row[start + _CODE_PLACES[code]] += 1
        row[start + len(_CODES) + bisect_left(_SECONDS, seconds)] += 1
        row[start + _WIDTH - 1] += seconds

    def count_answers(self, hits: Hits) -> None:
        count, offsets = len(hits), hits.offsets
        empty = not len(hits.tags) if count == 1 else np.count_nonzero(offsets[1:] == offsets[:-1])
        self._row[_ANSWERS] += count
        self._row[_EMPTY] += float(empty)

    def count_restart(self) -> None:
        self._row[_RESTARTS] += 1

    def render(self, description: DescribeResponse, job: Job) -> bytes:
        families = [*self._counts(), *_state(description, job)]
        return generate_latest(SimpleNamespace(collect=lambda: families))

    def _counts(self) -> Iterator[Metric]:
        totals = self._table.sum(axis=0)
        labels = ["transport", "method"]
        calls = Counter("tagindex_calls", "Finished calls.", labels=[*labels, "code"])
        errors = Counter("tagindex_errors", "Calls that failed.", labels=labels)
        latency = Histogram("tagindex_call_seconds", "The time that calls took.", labels=labels)
        for series, start in _STARTS.items():
            by_code, buckets, seconds = np.split(totals[start : start + _WIDTH], [len(_CODES), -1])
            if not by_code.any():
                continue
            for place in np.flatnonzero(by_code):
                calls.add_metric([*series, _CODES[place]], by_code[place])
            errors.add_metric(series, by_code.sum() - by_code[_CODE_PLACES["OK"]])
            bounds = [*map(str, _SECONDS), "+Inf"]
            latency.add_metric(series, list(zip(bounds, buckets.cumsum(), strict=True)), seconds[0])
        yield from (calls, errors, latency)
        yield Gauge("tagindex_calls_in_flight", "Calls being answered.", totals[_IN_FLIGHT])
        yield Counter("tagindex_answers", "Items that tags were looked for.", totals[_ANSWERS])
        yield Counter("tagindex_empty_answers", "Those that got no tag.", totals[_EMPTY])
        yield Counter("tagindex_worker_restarts", "Workers replaced.", totals[_RESTARTS])


def _state(description: DescribeResponse, job: Job) -> Iterator[Metric]:
    yield Gauge("tagindex_active_version", "0 without a model.", description.active.version)
    yield Gauge("tagindex_items", "Stored items.", description.items)
    progress = Gauge(
        "tagindex_job_progress",
        "How far the latest job is through its stage, from 0 to 1.",
        labels=["kind", "state", "stage"],
    )
    if job.id:
        state = JobState.Name(job.state).removeprefix("JOB_STATE_").lower()
        share = 1 if job.HasField("version") else job.done / job.total if job.total else 0
        progress.add_metric([job.kind, state, job.stage], share)
    yield progress
