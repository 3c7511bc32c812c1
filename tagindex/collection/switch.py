"""Takes in a staged generation, catches up on the writes it missed, and makes it active."""

from functools import partial

from tagindex.collection import new_tags
from tagindex.collection.building import Staged
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.progress import Progress
from tagindex.storage import contents, derived, items, tags
from tagindex.storage.schema import Transaction

_CHANGES_LEFT_FOR_SWITCH = 256  # Other writes wait while these are encoded.
_MOST_ROUNDS = 8  # Writes that outrun the catch-up cannot put the switch off for ever.


def activate(store: Store, version: int, staged: Staged, progress: Progress) -> None:
    database = store.database
    generation = _copy_in(store, version, staged, progress)
    progress("loading", 0, 0)
    model = store.prepare(generation, version, staged.clock).model
    with database.read() as tx:  # Fits the tags that came during the job.
        view = View(version, model, tags.EditLog.read(tx), staged.added)
        fits = new_tags.fit_due(tx, view, progress=progress)
    database.write(partial(tags.add, generation=generation, fits=fits))
    view = View(version, model, tags.EditLog(), staged.added | fits)

    clock = staged.clock
    for _ in range(_MOST_ROUNDS):
        goal = database.state().clock
        if goal - clock <= _CHANGES_LEFT_FOR_SWITCH:
            break
        while clock < goal:
            progress("catching up", clock - staged.clock, goal - staged.clock)
            with database.read() as tx:
                written, deleted, clock = _missed(tx, view, generation, clock)
            database.write(partial(_apply, generation=generation, written=written, deleted=deleted))

    def switch(tx: Transaction, _: View) -> None:
        state, reached = tx.state, clock
        if state.count:
            contents.check_shape(state, (model().kind, model().dimensions))
        while reached < state.clock:
            written, deleted, reached = _missed(tx, view, generation, reached)
            _apply(tx, generation, written, deleted)
        if state.version != version:
            state.previous, state.version = state.version, version
        state.kind, state.dimensions = model().kind, model().dimensions
        state.generation, state.upcoming = generation, None
        state.restamp()
        new_tags.save(tx, new_tags.fit_due(tx, store.view_in(tx)))

    progress("switching", 0, 0)  # The last chance to cancel.
    store.write(switch)


def _copy_in(store: Store, version: int, staged: Staged, progress: Progress) -> int:
    database = store.database
    generation = database.write(derived.create)
    with database.attached(staged.path, derived.STAGED):
        for after in range(0, staged.last_row, derived.STEP_ROWS):
            progress("storing codes", after, staged.last_row)
            database.write(partial(derived.copy_staged, generation=generation, after=after))

    def announce(tx: Transaction) -> None:
        tags.add(tx, generation, staged.added)
        tx.state.upcoming = [generation, version, staged.clock]

    database.write(announce)
    return generation


def _missed(
    tx: Transaction, view: View, generation: int, since: int
) -> tuple[list[tuple], list[int], int]:
    """A batch of the changes after `since`, under the new version, and the clock it reaches."""
    written, deleted, clock = items.changed(tx, since)
    rows = view.derive(contents.read(tx, written)).as_rows(written, generation) if written else []
    return rows, deleted, clock


def _apply(tx: Transaction, generation: int, written: list[tuple], deleted: list[int]) -> None:
    derived.write(tx, generation, written)
    tx.remove(derived.table(generation), deleted)
