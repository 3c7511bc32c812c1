"""The connections to the store: any number that read, and one in one process that writes."""

import fcntl
import os
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from tagindex.errors import Busy, Cancelled, Damaged, NotFound, StorageFailed, WrongState
from tagindex.storage.failures import storage_errors
from tagindex.storage.pulse import Pulse
from tagindex.storage.schema import FORMAT, TABLES, State, Transaction

STORE = "items.sqlite"

Result = TypeVar("Result")
_Write = tuple[Callable[[Transaction], Any], Future]

WRITER_SETTINGS = """
PRAGMA page_size = 16384;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -65536;
PRAGMA journal_size_limit = 67108864;
"""
_READER_SETTINGS = "PRAGMA query_only = ON; PRAGMA checkpoint_fullfsync = ON;"


class _Connection(sqlite3.Connection):
    frozen_at: bytes | None  # If set, it sees the file only as it was at this pulse.


class Database:
    """Thread-safe. Readers see every commit made before they began, and never wait for one."""

    def __init__(self, folder: Path, *, write: bool = False, create: bool = False) -> None:
        self.path = folder / STORE
        self._idle: list[_Connection] = []
        self._closed = False
        self._writer: sqlite3.Connection | None = None
        self._lock = threading.Lock()
        self._waiting: deque[_Write] = deque()
        self._committed: State | None = None
        self._pulse = Pulse(folder / f"{STORE}-pulse")
        self._last_read: tuple[bytes | None, State | None] = None, None
        with storage_errors(self.path), ExitStack() as opened:
            if not create and not self.path.is_file():
                raise self._not_found()
            if write:
                folder.mkdir(parents=True, exist_ok=True)
                opened.enter_context(_only_writer(folder))
            else:
                self._pulse.listen()
            first = opened.enter_context(closing(self._connect(write)))
            self.is_new = self._format(first) == 0
            if self.is_new and not create:
                raise self._not_found()
            if write:
                self._writer = first
                first.executescript(WRITER_SETTINGS)
            if self.is_new:
                first.executescript(f"BEGIN; {TABLES} PRAGMA user_version = {FORMAT};")
                State().save(first)
                first.commit()
            if write:
                self._pulse.renew()
                # A killed writer's last commit may be in the log but unseen, and would show up at
                # some later opening. A commit over it settles the matter now.
                with suppress(StorageFailed):
                    self.write(lambda tx: tx.state.tick())
            self._opened = opened.pop_all()

    def state(self) -> State:
        """As of the last acknowledged write. The caller must not change it."""
        if committed := self._committed:
            return committed
        with self.read() as tx:
            return tx.state

    def view_state(self) -> State:
        """A state whose `stamp` and `upcoming` are the last committed. It costs no query."""
        if self._writer:
            return self.state()
        pulse, (last_pulse, state) = self._pulse.value(), self._last_read
        if not (pulse and pulse == last_pulse and state):
            self._last_read = pulse, (state := self.state())
        return state

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """A snapshot. Keep it short: the write-ahead log grows for as long as it is open."""
        connection = self._borrow()
        try:
            with storage_errors(self.path):
                connection.execute("BEGIN")
                yield Transaction(connection)
        finally:
            connection.rollback()
            self._give_back(connection)

    def write(self, change: Callable[[Transaction], Result]) -> Result:
        """Runs `change` whole or not at all, and returns once it is durable.

        Changes that wait share one commit. If one of them fails, each is run again alone, so a
        change must have no effect outside its transaction.
        """
        outcome: Future[Result] = Future()
        self._waiting.append((change, outcome))
        with self._lock:
            if not outcome.done():
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        return outcome.result()

    @contextmanager
    def attached(self, path: Path, name: str) -> Iterator[None]:
        """Lets writes read from a finished database."""
        with self._lock, storage_errors(path):
            self._writing().execute(f"ATTACH ? AS {name}", [f"{path.as_uri()}?immutable=1"])
        try:
            yield
        finally:
            with self._lock:
                self._writing().execute(f"DETACH {name}")

    def close(self, *, remove: bool = False) -> None:
        with self._lock:
            self._closed, self._committed, self._last_read = True, None, (None, None)
            self._close_idle()
            if remove and self._writer:
                self._writer.close()
                for suffix in ("-pulse", "-wal", "-shm", ""):
                    self.path.with_name(STORE + suffix).unlink(missing_ok=True)
            self._opened.close()

    def _commit(self, group: list[_Write]) -> None:
        try:
            results = self._transact([change for change, _ in group])
            for (_, outcome), result in zip(group, results, strict=True):
                outcome.set_result(result)
        except Exception as error:
            if len(group) == 1:
                group[0][1].set_exception(error)
            else:
                for write in group:
                    self._commit([write])
        finally:
            for _, outcome in group:
                if not outcome.done():
                    outcome.set_exception(Cancelled("the write was interrupted: repeat it"))

    def _transact(self, changes: list[Callable[[Transaction], Any]]) -> list[Any]:
        connection = self._writing()
        with storage_errors(self.path), connection:
            connection.execute("BEGIN")
            transaction = Transaction(connection)
            state = transaction.state
            view = state.stamp, state.upcoming
            results = [change(transaction) for change in changes]
            state.save(connection)
            if is_new_view := view != (state.stamp, state.upcoming):
                self._pulse.clear()
                self._committed = None  # During the commit only the file knows.
        self._committed = state
        if is_new_view:
            self._pulse.renew()
        return results

    def _writing(self) -> sqlite3.Connection:
        self._check_open()
        assert self._writer
        return self._writer

    def _borrow(self) -> _Connection:
        self._check_open()
        with suppress(IndexError):
            while (idle := self._idle.pop()).frozen_at not in (None, self._pulse.value()):
                idle.close()  # A writer has come.
            return idle
        with storage_errors(self.path):
            return self._connect()

    def _give_back(self, connection: _Connection) -> None:
        self._idle.append(connection)
        if self._closed:
            self._close_idle()

    def _close_idle(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _connect(self, write: bool = False) -> _Connection:
        pulse, log = self._pulse.value(), self.path.with_name(f"{STORE}-wal")
        # SQLite must be told if it can neither find nor make a log, as on a read-only disk.
        is_frozen = pulse and not (write or log.exists() or os.access(log.parent, os.W_OK))
        # Not mode=ro: the last connection to close must be able to remove the log's files.
        options = "mode=rwc" if write else "immutable=1" if is_frozen else "mode=rw"
        connection = _Connection(
            f"{self.path.as_uri()}?{options}",
            uri=True,
            isolation_level=None,
            check_same_thread=False,
            timeout=60,
        )
        connection.frozen_at = pulse if is_frozen else None
        if not write:
            connection.executescript(_READER_SETTINGS)
        return connection

    def _format(self, connection: sqlite3.Connection) -> int:
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        if found > FORMAT:
            raise Damaged(
                f"{self.path} is in store format {found}, and this tagindex reads up to "
                f"format {FORMAT}: upgrade tagindex"
            )
        return found

    def _check_open(self) -> None:
        if self._closed:
            raise WrongState(f"{self.path.parent} was closed: open it again")

    def _not_found(self) -> NotFound:
        return NotFound(f"{self.path.parent} is not a collection: train or ingest to create one")


@contextmanager
def _only_writer(folder: Path) -> Iterator[None]:
    """Locks the folder itself. The system frees it when the process ends, however it ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Busy(
                f"another writer has {folder} open: wait for it to end, "
                "or serve the collection so that writers share it"
            ) from None
        yield
    finally:
        os.close(descriptor)
