"""Accuracy, training time and prediction time of tagindex beside its peers.

`--retrain fastest` trains tagindex and the peer that trained fastest before, `all` trains every
system and `none` only those with no saved model. Prediction is always timed afresh for `--systems`;
the other systems' saved figures stand in, marked as such.
"""

import sys
from collections.abc import Iterator

from benchmarks.frame import Row, Run, main
from benchmarks.peers.comparison import PEERS, Comparison, summary_rows
from benchmarks.peers.plot import plot
from benchmarks.peers.systems import SYSTEMS
from benchmarks.peers.trials import Trials

FASTTEXT_TAGS = 2_000  # One-vs-all over more tags takes hours.


def measure(
    run: Run,
    *,
    systems: tuple[str, ...] = tuple(SYSTEMS),
    retrain: str = "fastest",
    clock: str = "wall",
) -> Iterator[Row]:
    if set(systems) - set(SYSTEMS) or retrain not in ("fastest", "all", "none"):
        sys.exit(f"--systems takes {', '.join(SYSTEMS)}; --retrain takes fastest, all or none")
    if clock not in ("wall", "cpu"):
        sys.exit("--clock takes wall, or cpu for one thread on a busy machine")
    comparisons = []
    for dataset in run.datasets():
        trials = Trials(run, dataset)
        usable = [system for system in systems if _applies(system, trials)]
        for threads in run.each_thread_count():
            for system in usable:
                if _is_due(system, trials, retrain, first=threads == run.threads[0]):
                    trials.measure(system, "train", threads)
                trials.measure(system, "predict", threads)
        comparisons.append(Comparison(trials, run.threads, clock))
        yield from comparisons[-1].rows()
    yield from summary_rows(comparisons)

    results = run.work / "results"
    lines = [line for comparison in comparisons for line in comparison.table_lines()]
    (results / "peers.md").write_text("\n".join([Comparison.TABLE_HEADER, *lines, ""]))
    plot(comparisons, results / "peers.png")
    print(f"every system's figures: {results / 'peers.md'} and peers.png", file=sys.stderr)


def _applies(system: str, trials: Trials) -> bool:
    if system == "fasttext" and len(trials.inputs.names()) > FASTTEXT_TAGS:
        return False
    return trials.inputs.has_text or not SYSTEMS[system].from_text


def _is_due(system: str, trials: Trials, retrain: str, first: bool) -> bool:
    """Whether to train the system. `first` is true for the first of the thread counts."""
    if retrain == "all" or not trials.model(system):
        return True
    if retrain == "none":
        return False
    trainings = {peer: trials.saved(peer, "train", 1) or trials.model(peer) for peer in PEERS}
    seconds = {peer: figures["train"]["cpu"] for peer, figures in trainings.items() if figures}
    fastest = min(seconds, key=seconds.__getitem__, default=None)
    return system in ("tagindex", fastest) or (system == "tagindex-text" and first)


if __name__ == "__main__":
    main(measure)
