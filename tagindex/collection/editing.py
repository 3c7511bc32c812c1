"""Changes to the vocabulary, and corrections."""

from collections import Counter
from collections.abc import Sequence

from tagindex import limits
from tagindex.api import TagInfo
from tagindex.collection import ingest, new_tags
from tagindex.collection.store import Store
from tagindex.collection.view import View
from tagindex.errors import InvalidInput, NotFound
from tagindex.items import Items, clean_tag
from tagindex.storage import contents, items, tags
from tagindex.storage.items import Record
from tagindex.storage.schema import Transaction
from tagindex.storage.tags import EditLog


def checked_tag(tag: str) -> str:
    if not isinstance(tag, str | int) or not (name := clean_tag(tag)):
        raise InvalidInput(f"a tag must be a name that is not empty, not {tag!r:.40}")
    return name


def list_tags(view: View, counts: dict[str, int], only: str | None = None) -> list[TagInfo]:
    """From the most used down, then by name. A merged tag shows the code of its first part."""
    codes: dict[str, bytes] = {}
    if view.version:
        trained = view.model().tag_codes
        for row, name in enumerate(view.vocabulary().names):
            if name not in codes and only in (None, name):
                code = trained[row] if row < len(trained) else view.tagger().tag_codes(name)[0]
                codes[name] = code.tobytes()
    former: dict[str, tuple[str, ...]] = {}
    for old, current in sorted(view.log.aliases.items()):
        former[current] = (*former.get(current, ()), old)
    blocked = set(view.log.blocked)

    def info(name: str) -> TagInfo:
        state = "blocked" if name in blocked else "active" if name in codes else "waiting"
        return TagInfo(name, counts.get(name, 0), codes.get(name), state, former.get(name, ()))

    infos = map(info, [only] if only else counts.keys() | codes.keys() | blocked)
    return sorted(infos, key=lambda tag: (-tag.count, tag.tag))


def rename(tx: Transaction, view: View, old: str, new: str) -> None:
    old, log = _existing(tx, view, old), view.log
    if old == new:
        return
    if log.name(new) != old and _exists(tx, view, log.name(new)):
        raise InvalidInput(
            f"{new!r} already names a tag: choose another name, or merge {old!r} into it"
        )
    _redirect(tx, old, new, overlap=0, keeps_block=True)


def merge(tx: Transaction, view: View, source: str, into: str) -> None:
    source, into = _existing(tx, view, source), _existing(tx, view, into)
    if source != into:
        tagged = items.maybe_tagged(tx, view.log.spellings([source]))
        overlap = sum({source, into} <= set(view.log.names(record.tags)) for record in tagged)
        _redirect(tx, source, into, overlap, keeps_block=False)


def set_blocked(tx: Transaction, view: View, tag: str, blocked: bool) -> None:
    name, log = _existing(tx, view, tag), EditLog.read(tx)
    if (name in log.blocked) != blocked:
        log.blocked = sorted({name} ^ set(log.blocked))
        log.toggled_at |= dict.fromkeys(log.spellings([name]), tx.state.tick()[0])
        log.save(tx)


def add_tag(store: Store, tag: str, examples: Items) -> TagInfo:
    if not store.view().tagger().has_signal(examples.content).any():
        raise InvalidInput(
            "no example has content that the model can read: if their words or features are "
            "all new to it, ingest them with the tag and train again"
        )
    batch = ingest.prepare(store, examples)

    def change(tx: Transaction, view: View) -> TagInfo:
        name = view.log.name(tag)
        _store_examples(tx, view, name, batch)
        new_tags.save(tx, new_tags.fit_due(tx, store.view_in(tx), [name], again=True))
        return list_tags(store.view_in(tx), tags.counts(tx, [name]), only=name)[0]

    added = store.write(change)
    new_tags.adopt(store, ingest.given_tags(batch))
    return added


def _store_examples(tx: Transaction, view: View, name: str, examples: ingest.Batch) -> None:
    """Accepts the tag on each of them, and marks it as asked for."""
    if name in view.known() and name not in view.log.names(list(view.added)):
        raise InvalidInput(
            f"the model knows {name!r} already: ingest the items with that tag, then train"
        )
    stored = items.find(tx, examples.ids)
    blobs = dict(zip(stored, contents.read_blobs(tx, list(stored.values())), strict=True))
    for id_, blob in zip(examples.ids, examples.blobs, strict=True):
        if blobs.get(id_, blob) != blob:
            raise InvalidInput(
                f"an item with the id {id_!r} and other content is stored: "
                "give the example an id of its own, or ingest it first"
            )
    own = [None if id_ in stored else t for id_, t in zip(examples.ids, examples.tags, strict=True)]
    ingest.write(tx, view, examples._replace(tags=own))
    correct(tx, view, list(dict.fromkeys(examples.ids)), [name], [])
    log = EditLog.read(tx)
    if name not in log.names(log.requested):
        log.requested.append(name)
        log.save(tx)


def correct(
    tx: Transaction, view: View, ids: list[str], accept: Sequence[str], reject: Sequence[str]
) -> None:
    """The latest correction of a tag undoes an earlier one."""
    log = view.log
    accepted, rejected = log.names(list(accept)), log.names(list(reject))
    if both := set(accepted) & set(rejected):
        raise InvalidInput(f"{min(both)!r} is both accepted and rejected: choose one")

    def edited(names: list[str], add: list[str], drop: list[str]) -> list[str]:
        present = set(log.names(names))
        kept = [tag for tag in names if log.name(tag) not in drop]
        if len(kept := kept + [tag for tag in add if tag not in present]) > limits.TAGS_PER_ITEM:
            raise InvalidInput(f"tags are more than the limit of {limits.TAGS_PER_ITEM:,}")
        return kept

    def corrected(record: Record) -> Record:
        return record._replace(
            tags=edited(record.tags, accepted, rejected),
            accepted=edited(record.accepted, accepted, rejected),
            rejected=edited(record.rejected, rejected, accepted),
        )

    old = items.read(tx, items.rows_of(tx, ids))
    new = list(map(corrected, old))
    items.write(tx, [after for before, after in zip(old, new, strict=True) if after != before])
    tags.recount(tx, log.tally(r.tags for r in new), log.tally(r.tags for r in old))


def _redirect(tx: Transaction, old: str, new: str, overlap: int, keeps_block: bool) -> None:
    """Makes every name of `old` mean `new`. `overlap` items have both."""
    log = EditLog.read(tx)
    moved = log.spellings([old])
    log.aliases |= dict.fromkeys(moved, new)
    log.aliases.pop(new, None)
    log.renamed_at |= dict.fromkeys(moved, tx.state.tick()[0])
    if old in log.blocked:
        log.blocked = sorted(set(log.blocked) - {old} | ({new} if keeps_block else set()))
    log.save(tx)
    count = tags.counts(tx, [old]).get(old, 0)
    tags.recount(tx, Counter({new: count - overlap}), Counter({old: count}))


def _existing(tx: Transaction, view: View, tag: str) -> str:
    if not _exists(tx, view, name := view.log.name(tag)):
        raise NotFound(f"there is no tag {tag!r}: list the tags to see their names")
    return name


def _exists(tx: Transaction, view: View, name: str) -> bool:
    is_edited = name in view.log.blocked or name in view.log.aliases.values()
    return is_edited or bool(tags.counts(tx, [name])) or name in view.known()
