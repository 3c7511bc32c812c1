"""kill -9 at random moments. Set TAGINDEX_KILLS=200 for the long run."""

import multiprocessing
import os
import random
import threading
import time
from collections import Counter
from dataclasses import replace

from tagindex.collection import Collection
from tagindex.items import Items
from tests.collection.helpers import SETTINGS, assert_codes_are_current, exported, text_of

KILLS = int(os.environ.get("TAGINDEX_KILLS", 5))
SEED = int(os.environ.get("TAGINDEX_KILLS_SEED", 0))
# The stage to wait for, and the longest time from then to the kill.
MOMENTS = {
    "ingest": 0.1,
    "learning": 0.1,
    "re-indexing": 0.02,
    "storing codes": 0.05,
    "switching": 0.02,
}


def work_until_killed(folder, seed, with_jobs, pipe):
    """Tells the test of each write before it begins and once it is acknowledged."""
    collection, chance, sending = Collection(folder), random.Random(seed), threading.Lock()

    def send(*message):
        with sending:
            pipe.send(message)

    def report(stage, *_):
        send("stage", stage if stage in [*MOMENTS, "starting"] else "learning")

    def run_jobs():
        while True:
            if seed % 3 == 0 and with_jobs != "learning":
                collection.reindex(progress=report)
            collection.train(replace(SETTINGS, seed=seed), force=True, progress=report)

    collection.warm()
    if with_jobs:
        threading.Thread(target=run_jobs).start()
    while True:
        ids = [f"item-{number}" for number in chance.sample(range(600), 20)]
        topics = [chance.sample(range(8), 2) for _ in ids]
        items = {i: (text_of(*t), [f"t{n}" for n in t]) for i, t in zip(ids, topics, strict=True)}
        if chance.random() < 0.3:
            send("begun", dict.fromkeys(ids))
            collection.delete(ids)
        else:
            send("begun", items)
            batch = Items.of(ids, *zip(*items.values(), strict=True))
            collection.ingest_all([batch.take(slice(10)), batch.take(slice(10, 20))])
        send("acknowledged", None)
        send("stage", "ingest")
        time.sleep(0.01 if with_jobs else 0)


def messages_until_killed(folder, seed, moment, delay):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    ours, theirs = context.Pipe(duplex=False)
    with_jobs = moment != "ingest" and moment
    victim = context.Process(target=work_until_killed, args=(folder, seed, with_jobs, theirs))
    victim.start()
    theirs.close()
    messages, deadline = [], time.monotonic() + 600
    try:
        while messages[-1:] != [("stage", moment)]:
            assert time.monotonic() < deadline
            messages.append(ours.recv())
        time.sleep(delay)
    finally:
        victim.kill()
        victim.join()
    try:
        while True:
            messages.append(ours.recv())
    except (EOFError, OSError):
        return messages


def applied(items, write):
    return {id_: item for id_, item in (items | write).items() if item is not None}


def contents(collection):
    items, _ = collection.get(list(exported(collection)))
    return dict(zip(items.ids, zip(items.content, items.tags, strict=True), strict=True))


def checked_contents(collection):
    found = contents(collection)
    assert_codes_are_current(collection)
    assert dict(collection.search(tag="t0", radius=64).items).keys() == found.keys()
    counts = Counter(tag for _, tags in found.values() for tag in tags)
    assert counts == {tag.tag: tag.count for tag in collection.list_tags()}
    return found


def test_kills_lose_nothing_and_bring_nothing_back(folder, inline):
    chance, seen = random.Random(SEED), Counter()
    with Collection(folder, "read") as collection:
        expected = contents(collection)
    for number in range(KILLS):
        moment, longest = list(MOMENTS.items())[number % len(MOMENTS)]
        reader = Collection(folder, "read") if number % 2 else None  # It outlives the writer.
        begun = {}
        seed, delay = chance.randrange(10**6), chance.uniform(0, longest)
        for kind, value in messages_until_killed(folder, seed, moment, delay):
            if kind == "begun":
                begun = value
            elif kind == "acknowledged":
                expected, begun = applied(expected, begun), {}
                seen["acknowledged writes"] += 1
        seen["kills during a write"] += bool(begun)

        allowed = expected, applied(expected, begun)
        with reader or Collection(folder, "read") as reader:
            assert checked_contents(reader) in allowed
            with Collection(folder) as writer:
                expected = checked_contents(writer)
                assert expected in allowed
                replica = Collection(folder / "versions")
                assert replica.active_version == reader.active_version == writer.active_version

    with Collection(folder) as collection:
        print(dict(seen), "last version", collection.train(force=True).version)
        assert contents(collection) == expected
        with collection._store.database.read() as tx:
            assert tx.run("PRAGMA integrity_check") == [("ok",)]
    assert seen["acknowledged writes"] >= KILLS // 5
