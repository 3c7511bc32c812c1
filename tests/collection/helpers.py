"""Plain readings of a collection, for tests to compare."""

from unittest.mock import patch

import numpy as np

from tagindex.codes import hamming
from tagindex.items import Items
from tagindex.settings import Settings

SETTINGS = Settings(bits=64)


def jobs_in_this_process():
    """Saves the second that a new interpreter takes, where the process is not the subject."""
    return patch(
        "tagindex.collection.process.run_apart",
        lambda work, *arguments, progress: work(*arguments, progress),
    )


def text_of(*tags):
    """A text that `planted` would give these tag numbers."""
    return " ".join(f"word{5 * tag + word}" for tag in tags for word in range(4))


def one(id_, text, tags=None):
    return Items.of([id_], [text], [tags])


def names(hits):
    return [hit.tag for hit in hits]


def lines(page):
    """Each item of a page as {id: (tags, suggested names, code)}."""
    items, nothing = page.items, [None] * len(page.items.ids)
    suggested = nothing if items.suggested is None else [set(names(h)) for h in items.suggested]
    codes = nothing if items.codes is None else [code.tobytes() for code in items.codes]
    return dict(zip(items.ids, zip(items.tags, suggested, codes, strict=True), strict=True))


def exported(collection):
    return {id_: line for page in collection.export() for id_, line in lines(page).items()}


class Mirror:
    """What a search engine holds that is fed by incremental exports."""

    def __init__(self, codes=True):
        self.codes, self.cursor, self.items = codes, None, {}

    def pull(self, collection, pages=None):
        """Returns the ids that were sent."""
        sent = []
        for number, page in enumerate(collection.export(self.cursor, codes=self.codes), 1):
            for id_ in page.deleted:
                self.items.pop(id_, None)
            self.items |= lines(page)
            self.cursor = page.cursor
            sent += page.items.ids + page.deleted
            if number == pages:
                break
        return sent

    def matches(self, collection):
        return self.items == {
            id_: (tags, suggested, code if self.codes else None)
            for id_, (tags, suggested, code) in exported(collection).items()
        }


def assert_codes_are_current(collection):
    items, stored = collection.get(list(exported(collection)))
    encoded = collection.encode(items.content)
    assert stored.suggested.version == encoded.version
    np.testing.assert_array_equal(stored.codes, encoded.codes)


def by_brute_force(collection, queries):
    """Every item with signal as (id, distance), by distance and then by order of ingest."""
    items, stored = collection.get(list(exported(collection)))
    distances = hamming(stored.codes[:, None], queries).min(axis=1)
    signal = collection.tagger.has_signal(items.content)
    order = np.argsort(distances, kind="stable")
    return [(items.ids[row], distances[row]) for row in order if signal[row]]
