"""The heavy part of a job: it reads the store, and writes only to the job's scratch folder."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from tagindex.api import VersionInfo
from tagindex.collection import gate, new_tags
from tagindex.collection.reading import scan
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.errors import Damaged, NotFound, WrongState
from tagindex.items import Content, Items
from tagindex.model import Model
from tagindex.progress import Progress
from tagindex.settings import Settings
from tagindex.storage import contents, derived, items, tags
from tagindex.storage.derived import Staged
from tagindex.storage.failures import storage_errors
from tagindex.storage.tags import EditLog
from tagindex.storage.versions import VersionRecord
from tagindex.tagger import Tagger
from tagindex.threads import Part, Result, thread_count

DRAFT = "version"


def train(
    folder: Path, scratch: Path, version: int, settings: Settings, force: bool, progress: Progress
) -> Staged | None:
    """Writes a version to `scratch / DRAFT` and, unless the gate objects, re-indexes under it."""
    with closing(Store(folder)) as store, storage_errors(scratch):
        record = _learn(store, scratch, version, settings, force, progress)
        record.save(scratch / DRAFT)
        if record.info.held_back:
            return None
        return _stage(store, scratch, version, Model.load(scratch / DRAFT), progress)


def reindex(folder: Path, scratch: Path, version: int, progress: Progress) -> Staged:
    with closing(Store(folder)) as store, storage_errors(scratch):
        return _stage(store, scratch, version, store.versions.load(version), progress)


def _learn(
    store: Store, scratch: Path, version: int, settings: Settings, force: bool, progress: Progress
) -> VersionRecord:
    from tagindex.learning import learn  # Slow to import, and only the job's process needs it.

    with store.database.read() as tx:
        state, log = tx.state, EditLog.read(tx)
        if not tags.counts(tx):
            raise WrongState("no stored item has a tag: ingest tagged items, then train")
    figures: gate.Figures = {}
    held_back = None

    def judge(tagger: Tagger, validation: Items) -> None:
        nonlocal figures, held_back
        figures = _figures(tagger, validation)
        if state.version and not force:
            with suppress(Damaged, NotFound):  # Anything is better than a damaged version.
                active = store.versions.record(state.version)
                held_back = gate.objection(
                    active.info.validation,
                    figures,
                    lambda: _figures(tagger, _stored_by(store, validation, active.last_row)),
                )

    model = learn(
        lambda: scan(store, log, state.last_row),
        settings,
        progress=progress,
        on_validation=judge,
        scratch=scratch,
    )
    model.save(scratch / DRAFT)
    info = VersionInfo(
        version=version,
        active=False,
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        settings=model.settings,
        items=int(model.item_count),
        tags=len(model.tags),
        threshold=float(model.threshold),
        radius=int(model.radius),
        validation=figures and figures | {"version": version},
        held_back=held_back,
    )
    return VersionRecord(info, state.clock, state.last_row, log.aliases, log.blocked)


def _figures(tagger: Tagger, validation: Items) -> gate.Figures:
    from tagindex.evaluation import evaluate

    return evaluate(tagger, validation).as_json() if any(validation.tags) else {}


def _stored_by(store: Store, batch: Items, last_row: int) -> Items:
    """Those of the items that were in the store when it ended at this row."""
    with store.database.read() as tx:
        rows = items.find(tx, batch.ids)
    places = [at for at, id_ in enumerate(batch.ids) if 0 < rows.get(id_, 0) <= last_row]
    return batch.take(places or slice(0))


def _stage(store: Store, scratch: Path, version: int, model: Model, progress: Progress) -> Staged:
    with store.database.read() as tx:
        state, log = tx.state, EditLog.read(tx)
        added = new_tags.fit_due(tx, View(version, lambda: model, log, {}), progress=progress)
    view = View(version, lambda: model, log, added)

    def pages() -> Iterator[tuple[list[int], Content]]:
        after = done = 0
        while True:
            progress("re-indexing", min(done, state.count), state.count)
            with store.database.read() as tx:
                if not (rows := items.page(tx, after, state.last_row)):
                    return
                content = contents.read(tx, rows)
            yield rows, content
            after, done = rows[-1], done + len(rows)

    path = scratch / "derived.sqlite"
    derived.stage(path, _overlapped(lambda page: (page[0], view.derive(page[1])), pages()))
    return Staged(path, state.clock, state.last_row, added)


def _overlapped(work: Callable[[Part], Result], parts: Iterator[Part]) -> Iterator[Result]:
    """`map`, with each part worked on while the caller stores the last and fetches the next."""
    if thread_count() == 1:
        yield from map(work, parts)
        return
    with ThreadPoolExecutor(1) as pool:
        running: deque[Future[Result]] = deque()
        for part in parts:
            running.append(pool.submit(work, part))
            if len(running) > 1:
                yield running.popleft().result()
        yield from (last.result() for last in running)
