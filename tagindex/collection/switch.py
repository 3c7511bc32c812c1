"""Takes in a staged generation, catches up on the writes it missed, and makes it active."""

from functools import partial
from typing import NamedTuple

from tagindex.collection import new_tags
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.progress import Progress
from tagindex.storage import contents, derived, items, tags
from tagindex.storage.derived import Staged
from tagindex.storage.schema import Transaction

_CHANGES_LEFT_FOR_SWITCH = 256  # Other writes wait while these are encoded.
_MOST_ROUNDS = 8  # Writes that outrun the catch-up cannot put the switch off for ever.


class _Missed(NamedTuple):
    """A batch of changes under the new version, and the clock that it reaches."""

    generation: int
    written: list[tuple]
    deleted: list[int]
    clock: int

    def apply(self, tx: Transaction) -> None:
        derived.write(tx, self.generation, self.written)
        tx.remove(derived.table(self.generation), self.deleted)


def activate(store: Store, version: int, staged: Staged, progress: Progress) -> None:
    generation = _copy_in(store, staged, progress)
    view = _view_with_new_tags(store, generation, version, staged, progress)
    clock = _catch_up(store, view, generation, staged.clock, progress)

    def announce(tx: Transaction) -> None:
        tx.state.upcoming = [generation, version, clock]

    progress("loading", 0, 0)
    store.database.write(announce)
    store.prepare(generation, version, clock)
    clock = _catch_up(store, view, generation, clock, progress)

    progress("switching", 0, 0)  # The last chance to cancel.
    store.write(lambda tx, _: _switch(store, tx, view, generation, clock))


def _copy_in(store: Store, staged: Staged, progress: Progress) -> int:
    database = store.database
    generation = database.write(derived.create)
    with database.attached(staged.path, derived.STAGED):
        for after in range(0, staged.last_row, derived.STEP_ROWS):
            progress("storing codes", after, staged.last_row)
            database.write(partial(derived.copy_staged, generation=generation, after=after))
    return generation


def _view_with_new_tags(
    store: Store, generation: int, version: int, staged: Staged, progress: Progress
) -> View:
    """Fits the tags that came during the job, and stores them with those that it fitted."""
    model = store.upcoming(generation, version).model
    with store.database.read() as tx:
        view = View(version, model, tags.EditLog.read(tx), staged.added)
        added = staged.added | new_tags.fit_due(tx, view, progress=progress)
    store.database.write(partial(tags.add, generation=generation, fits=added))
    return View(version, model, tags.EditLog(), added)


def _catch_up(store: Store, view: View, generation: int, since: int, progress: Progress) -> int:
    """Other writes go on meanwhile. Returns the clock reached."""
    clock = since
    for _ in range(_MOST_ROUNDS):
        goal = store.database.state().clock
        if goal - clock <= _CHANGES_LEFT_FOR_SWITCH:
            break
        while clock < goal:
            progress("catching up", clock - since, goal - since)
            with store.database.read() as tx:
                missed = _missed(tx, view, generation, clock)
            store.database.write(missed.apply)
            clock = missed.clock
    return clock


def _switch(store: Store, tx: Transaction, view: View, generation: int, clock: int) -> None:
    state, model = tx.state, view.model()
    contents.check_shape(state, (model.kind, model.dimensions))
    while clock < state.clock:
        missed = _missed(tx, view, generation, clock)
        missed.apply(tx)
        clock = missed.clock
    if state.version != view.version:
        state.previous, state.version = state.version, view.version
    state.kind, state.dimensions = model.kind, model.dimensions
    state.generation, state.upcoming = generation, None
    state.restamp()
    new_tags.save(tx, new_tags.fit_due(tx, store.view_in(tx)))


def _missed(tx: Transaction, view: View, generation: int, since: int) -> _Missed:
    written, deleted, clock = items.changed(tx, since)
    rows = view.derive(contents.read(tx, written)).as_rows(written, generation) if written else []
    return _Missed(generation, rows, deleted, clock)
