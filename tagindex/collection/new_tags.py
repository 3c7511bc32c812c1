"""Tags that the model never saw, fitted from the stored items that have them, with H frozen."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.errors import InvalidInput, StorageFailed
from tagindex.items import take
from tagindex.progress import Progress, silent
from tagindex.storage import contents, items, tags
from tagindex.storage.schema import Transaction
from tagindex.storage.tags import Added

ENOUGH_EXAMPLES = 3  # For a tag to become suggestible by itself.
MOST_EXAMPLES = 64  # It is fitted again each time its examples double, up to this many.
NEGATIVES = 2_000  # Stored items that show what the tag is not.
MOST_ADOPTED = 1_000  # In one version, not counting tags added by hand. Past it, retrain.
MOST_ADOPTED_AT_ONCE = 100  # In one write, which waits for them. The most used come first.


def adopt(store: Store, names: Iterable[str]) -> None:
    """After a write, fits those of its tags that are now due. Other writes go on meanwhile."""
    if not _unsettled(store.view(), names := list(names)):
        return
    with store.read() as (snapshot, view):
        fits = fit_due(snapshot, view, names)

    def change(tx: Transaction, _: View) -> None:
        if tx.state.generation == snapshot.state.generation:  # Else the switch has fitted them.
            save(tx, fits)

    if fits:
        with suppress(StorageFailed):  # The items are stored. Their tags wait for another write.
            store.write(change)


def save(tx: Transaction, fits: dict[str, Added]) -> None:
    if fits:
        tags.add(tx, tx.state.generation, fits)
        tx.state.restamp()


def fit_due(
    tx: Transaction,
    view: View,
    names: Iterable[str] | None = None,
    *,
    again: bool = False,
    progress: Progress = silent,
) -> dict[str, Added]:
    """Fits those of the tags (by default, all) that are due. With `again`, added ones all are."""
    fitted_as = {view.log.name(tag): tag for tag in view.added}
    requested = set(view.log.names(view.log.requested))
    room = MOST_ADOPTED - len(fitted_as.keys() - requested)
    if names is not None:
        room = min(room, MOST_ADOPTED_AT_ONCE)
    counts = tags.counts(tx, None if names is None else _unsettled(view, names))
    due = {}
    for name, count in sorted(counts.items(), key=lambda pair: -pair[1]):
        count = min(count, MOST_EXAMPLES)
        if name in fitted_as:
            if again or count >= 2 * view.added[fitted_as[name]].examples:
                due[name] = count
        elif name not in view.known():
            if name in requested:
                due[name] = count
            elif count >= ENOUGH_EXAMPLES and room > 0:
                due[name], room = count, room - 1

    if not due:
        return {}
    from tagindex.learning import fit_tag  # Slow to import, and queries never need it.

    sample = items.read(tx, items.spread(tx, NEGATIVES))
    sample_content = contents.read(tx, [record.row for record in sample])
    fits = {}
    for done, (name, rows) in enumerate(_examples(tx, view, due).items()):
        progress("fitting new tags", done, len(due))
        spellings = view.log.spellings([name])
        without = [at for at, record in enumerate(sample) if spellings.isdisjoint(record.tags)]
        others = take(sample_content, without or slice(0))
        with suppress(InvalidInput):  # No example has signal, so the tag waits.
            fit = fit_tag(view.model(), contents.read(tx, rows), others)
            fits[fitted_as.get(name, name)] = Added(len(rows), fit)
    return fits


def _unsettled(view: View, names: Iterable[str]) -> set[str]:
    """The current names of those tags that training has not dealt with."""
    if not view.version:
        return set()
    current = set(view.log.names(list(names)))
    return (current - view.known()) | (current & set(view.log.names(list(view.added))))


def _examples(tx: Transaction, view: View, wanted: dict[str, int]) -> dict[str, list[int]]:
    """The rows of each tag's newest items. New tags are mostly on new items, so this ends early."""
    rows: dict[str, list[int]] = defaultdict(list)
    missing = sum(wanted.values())
    for record in items.maybe_tagged(tx, view.log.spellings(wanted)):
        for name in view.log.names(record.tags):
            if name in wanted and len(rows[name]) < wanted[name]:
                rows[name].append(record.row)
                missing -= 1
        if not missing:
            break
    return {name: rows[name][::-1] for name in sorted(rows)}
