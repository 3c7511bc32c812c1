"""The trials' figures as rows beside their targets."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean

from benchmarks.frame import Row
from benchmarks.peers.systems import SYSTEMS
from benchmarks.peers.trials import Figures, Trials

PEERS = ("pecos", "napkinxc", "omikuji")
LARGE_SETS = ("citeulike_t", "debtags_minilm", "yso_finna_en")
# The best P@1 in the Extreme Classification Repository.
PUBLISHED = {"bibtex": ("SLEEC", 65.1), "delicious": ("FastXML", 69.6)}
POINTS = " points"
FROM_TEXT = "tagindex-text"


@dataclass(frozen=True)
class Comparison:
    TABLE_HEADER = (
        "| set | system | P@1 | P@5 | threads | train | batch, an item | one item | disk, MB |\n"
        + "| --- " * 9
        + "|"
    )

    trials: Trials
    threads: list[int]
    clock: str

    @property
    def ours(self) -> str:
        """tagindex on the data as users have it."""
        return FROM_TEXT if self.trials.inputs.has_text else "tagindex"

    def seconds(self, system: str, timing: str, threads: int) -> float | None:
        figures = self._figures(system, timing, threads)
        return None if figures is None else figures[timing][self.clock]

    def rows(self) -> Iterator[Row]:
        rows = [self.accuracy("P@1"), self.accuracy("P@5")]
        if self.trials.name in PUBLISHED and (model := self.trials.model(self.ours)):
            method, published = PUBLISHED[self.trials.name]
            what = f"P@1, {self.trials.name}"
            rows.append(Row(what, f"{method}, as published", model["P@1"], published, unit=""))
        large = self.trials.name in LARGE_SETS
        for n in self.threads:
            rows += [
                self.batch(n),
                self.speed("one item at a time", "single", n, 2 if large else None),
                self.training(n),
                self.speed("prediction from raw text", "batch", n, 2, ["pecos-text"], FROM_TEXT),
                self.speed("prediction from raw text", "batch", n, 1, ["fasttext"], FROM_TEXT),
            ]
            for what, timing in (("training", "train"), ("batch prediction", "batch")):
                what = f"{what} from raw text while the peer gets features"
                rows.append(self.speed(what, timing, n, 1 if large else None, PEERS, FROM_TEXT))
        return filter(None, rows)

    def accuracy(self, metric: str) -> Row | None:
        """The lead over the best of all the other systems."""
        scores = {name: model[metric] for name in SYSTEMS if (model := self.trials.model(name))}
        others = [name for name in scores if SYSTEMS[name].package != "tagindex"]
        if self.ours not in scores or not others:
            return None
        best = max(others, key=scores.__getitem__)
        what, lead = f"{metric}, {self.trials.name}", scores[self.ours] - scores[best]
        detail = f"{scores[self.ours]:.1f} against {scores[best]:.1f}"
        return Row(what, SYSTEMS[best].title, lead, unit=POINTS, detail=detail)

    def batch(self, threads: int) -> Row | None:
        target = 4 if self.trials.name in LARGE_SETS else None
        return self.speed("batch prediction from features", "batch", threads, target)

    def training(self, threads: int) -> Row | None:
        slow = all((self.seconds(peer, "train", threads) or 3) > 2 for peer in PEERS)
        target = 5 if self.trials.name == "debtags_minilm" else 2 if slow else None
        return self.speed("training", "train", threads, target)

    def speed(
        self,
        what: str,
        timing: str,
        threads: int,
        target: float | None,
        rivals: Sequence[str] = PEERS,
        ours: str = "tagindex",
    ) -> Row | None:
        """How many times faster tagindex is than the fastest rival."""
        times = {rival: time for rival in rivals if (time := self.seconds(rival, timing, threads))}
        if not times or not (own := self.seconds(ours, timing, threads)):
            return None
        rival = min(times, key=times.__getitem__)
        detail = " against ".join(
            f"{self._time(system, timing, threads)} at P@1 {self._model(system)['P@1']:.1f}"
            for system in (ours, rival)
        )
        what, against = f"{what}, {self.trials.name}", SYSTEMS[rival].title
        return Row(what, against, times[rival] / own, target, threads=threads, detail=detail)

    def table_lines(self) -> Iterator[str]:
        for system in filter(self.trials.model, SYSTEMS):
            model = self._model(system)
            head = [self.trials.name, SYSTEMS[system].title]
            head += [f"{model['P@1']:.1f}", f"{model['P@5']:.1f}"]
            for n in self.threads:
                times = [self._time(system, timing, n) for timing in ("train", "batch", "single")]
                cells = [*head, str(n), *times, f"{model['disk_bytes'] / 1e6:.1f}"]
                yield f"| {' | '.join(cells)} |"

    def _model(self, system: str) -> Figures:
        return self.trials.model(system) or {}

    def _figures(self, system: str, timing: str, threads: int) -> Figures | None:
        return self.trials.saved(system, "train" if timing == "train" else "predict", threads)

    def _time(self, system: str, timing: str, threads: int) -> str:
        if (figures := self._figures(system, timing, threads)) is None:
            return ""
        seconds = figures[timing][self.clock]
        time = f"{seconds:.2f} s" if timing == "train" else f"{seconds * 1e6:.1f} us"
        return time + " (earlier run)" * (figures["finished"] < self.trials.started)


def summary_rows(comparisons: list[Comparison]) -> Iterator[Row]:
    for metric in ("P@1", "P@5"):
        if leads := [row for one in comparisons if (row := one.accuracy(metric))]:
            yield _worst(leads, -0.3)
            mean, target = fmean(row.measured for row in leads), 2.5 if metric == "P@1" else None
            what = f"{metric}, mean over {len(leads)} sets"
            yield Row(what, "the best peer on each", mean, target, unit=POINTS)
    for n in comparisons[0].threads:
        if speeds := [row for one in comparisons if (row := one.batch(n))]:
            mean = geometric_mean(row.measured for row in speeds)
            what = f"batch prediction from features, geometric mean over {len(speeds)} sets"
            yield Row(what, "the fastest peer on each", mean, 3, threads=n)
            yield _worst(speeds, 1)


def _worst(rows: list[Row], target: float) -> Row:
    worst = min(rows, key=lambda row: row.measured)
    return replace(worst, what=f"{worst.what} (the worst of {len(rows)} sets)", target=target)
