"""Tags that the model never saw, fitted from the stored items that have them, with H frozen."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from tagindex.collection.view import View
from tagindex.errors import InvalidInput
from tagindex.learning import fit_tag
from tagindex.progress import Progress, silent
from tagindex.storage import contents, items, tags
from tagindex.storage.schema import Transaction
from tagindex.storage.tags import Added

ENOUGH_EXAMPLES = 3  # For a tag to become suggestible by itself.
MOST_EXAMPLES = 64  # It is fitted again each time its examples double, up to this many.
MOST_ADOPTED = 1_000  # In one version, not counting tags added by hand. Past it, retrain.


def adopt(tx: Transaction, view: View, names: Iterable[str] | None, *, again: bool = False) -> None:
    """Fits those of these tags that are due, under the active version."""
    if view.version and (fits := fit_due(tx, view, names, again=again)):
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
    if names is not None:
        names = set(names)
        names = (names - view.known()) | (names & fitted_as.keys())
        if not names:
            return {}
    requested = set(view.log.names(view.log.requested))
    room = MOST_ADOPTED - len(fitted_as.keys() - requested)
    due = {}
    for name, count in sorted(tags.counts(tx, names).items(), key=lambda pair: -pair[1]):
        count = min(count, MOST_EXAMPLES)
        if name in fitted_as:
            if again or count >= 2 * view.added[fitted_as[name]].examples:
                due[name] = count
        elif name not in view.known():
            if name in requested:
                due[name] = count
            elif count >= ENOUGH_EXAMPLES and room > 0:
                due[name], room = count, room - 1

    fits = {}
    for done, (name, rows) in enumerate(_examples(tx, view, due).items()):
        progress("fitting new tags", done, len(due))
        with suppress(InvalidInput):  # No example has signal, so the tag waits.
            fit = fit_tag(view.model(), contents.read(tx, rows))
            fits[fitted_as.get(name, name)] = Added(len(rows), fit)
    return fits


def _examples(tx: Transaction, view: View, wanted: dict[str, int]) -> dict[str, list[int]]:
    """The rows of each tag's newest items. New tags are mostly on new items, so this ends early."""
    rows: dict[str, list[int]] = defaultdict(list)
    missing = sum(wanted.values())
    for record in items.maybe_tagged(tx, view.log.spellings(wanted)) if wanted else ():
        for name in view.log.names(record.tags):
            if name in wanted and len(rows[name]) < wanted[name]:
                rows[name].append(record.row)
                missing -= 1
        if not missing:
            break
    return {name: rows[name][::-1] for name in sorted(rows)}
