"""Pushes suggestions and codes into the documents that an engine already holds."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tagindex.api import ExportPage, TagApi
from tagindex.errors import WrongState
from tagindex.exporters.engine import Engine, EngineError, EngineUnavailable
from tagindex.exporters.records import Update, page_updates
from tagindex.exporters.state import ExportState
from tagindex.progress import Progress, silent

_BATCH = 1_000
_MOST_REFUSED = 1_000  # Past this the fault is the engine's set-up, not single documents.
_log = logging.getLogger(__name__)


@dataclass
class Pushed:
    updated: int = 0
    cleared: int = 0  # Documents whose item was deleted from the collection.
    missing: int = 0  # Items that have no document in the engine.
    missing_examples: list[str] = field(default_factory=list)


def push(
    api: TagApi,
    engine: Engine,
    *,
    codes: bool = True,
    state: Path | None = None,
    retry_seconds: float = 300,
    progress: Progress = silent,
) -> Pushed:
    """Updates the document of every stored item, or with `state` of those that are still owed.

    Codes of two versions are not comparable, so the engine's codes of other versions are removed
    before the first of a new version is written. Stopping at any point leaves at most one version.
    """
    saved = ExportState(state, engine.name, codes)
    pushed, version, done = Pushed(), None, 0
    refused: dict[str, str] = {}
    with saved.claimed() as since:
        engine.check(None)  # Not retried: a wrong address or password should fail at once.
        for page_version, page in _pages(api, since, codes):
            if page.items.ids and page_version != version:
                version = page_version
                bits = None if page.items.codes is None else 8 * page.items.codes.shape[1]
                _retry(partial(engine.check, bits), retry_seconds)
                _retry(partial(engine.remove_codes_except, version), retry_seconds)
            updates = page_updates(page)
            for start in range(0, len(updates), _BATCH):
                batch = updates[start : start + _BATCH]
                done += len(batch)
                _retry(partial(_send, engine, batch, pushed, refused), retry_seconds)
                progress("pushing", done, 0)
            if not refused:
                saved.save(page.cursor)
            elif len(refused) >= _MOST_REFUSED:
                break
    if refused:
        id_, reason = next(iter(refused.items()))
        raise EngineError(
            f"{engine.name} refused {len(refused):,} of {done:,} updates, first {id_!r}: {reason}"
        )
    return pushed


def _pages(api: TagApi, since: str | None, codes: bool) -> Iterator[tuple[int, ExportPage]]:
    """Each page with its version. A switch starts a new export, as another push may have done."""
    while True:
        for page in api.export(since, codes=codes):
            if page.items.suggested is None:
                raise WrongState("there is nothing to push before a model is trained")
            yield page.items.suggested.version, page
            since, active = page.cursor, api.describe().active
            if active and active.version != page.items.suggested.version:
                break
        else:
            return


def _send(engine: Engine, batch: list[Update], pushed: Pushed, refused: dict[str, str]) -> None:
    """Sends the batch, and leaves in it only the updates that need another try."""
    outcome = engine.update(batch)
    refused |= outcome.refused
    for update in batch:
        deleted = update.version is None
        if update.id in outcome.missing:
            pushed.missing += not deleted
            if not deleted and len(pushed.missing_examples) < 5:
                pushed.missing_examples.append(update.id)
        elif update.id not in outcome.busy and update.id not in outcome.refused:
            pushed.cleared += deleted
            pushed.updated += not deleted
    batch[:] = [update for update in batch if update.id in outcome.busy]
    if batch:
        raise EngineUnavailable(f"{engine.name}: {outcome.busy[batch[0].id]}")


def _retry(step: Callable[[], None], seconds: float) -> None:
    pause, deadline = 0.1, None
    while True:
        try:
            return step()
        except EngineUnavailable as error:
            if deadline is None:
                deadline = time.monotonic() + seconds
                _log.warning("%s; retrying for up to %g s", error, seconds)
            if time.monotonic() >= deadline:
                raise
        time.sleep(pause)
        pause = min(2 * pause, 5)
