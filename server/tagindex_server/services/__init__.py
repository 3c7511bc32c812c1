"""The handlers: blocking functions from a request message to its answer, one for each RPC.

A streaming handler returns an iterator of answers, and has read all its requests by then.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from tagindex.client.connection import Connection
from tagindex.collection import Collection
from tagindex.errors import WrongState
from tagindex.wire.methods import METHODS, Method
from tagindex_server.metrics import Metrics
from tagindex_server.services.items import ItemService
from tagindex_server.services.jobs import Jobs
from tagindex_server.services.models import ModelService
from tagindex_server.services.tags import TagService

Handler = Callable[[Any], Any]

PREDICT_EACH = "PredictEach"  # No RPC: the handler of Predict calls that were gathered.


def make_handlers(
    collection: Collection, jobs: Jobs, metrics: Metrics, owner: Connection | None
) -> dict[str, Handler]:
    """Writes and jobs are passed on to `owner`, if that is another process."""
    tags = TagService(collection, metrics)
    services = {
        "tagindex.v1.TagService": tags,
        "tagindex.v1.ItemService": ItemService(collection),
        "tagindex.v1.ModelService": ModelService(collection, jobs),
    }

    def handler(method: Method) -> Handler:
        if owner and method.takes_stream:
            return lambda requests: owner.stream(method.name, lambda: iter(requests))
        if owner and (method.writes or is_control(method)):
            return partial(owner.call, method.name)
        if method.writes and collection.read_only:
            return refuse_write
        return getattr(services[method.service], re.sub(r"\B([A-Z])", r"_\1", method.name).lower())

    return {name: handler(method) for name, method in METHODS.items()} | {
        PREDICT_EACH: tags.predict_each
    }


def is_control(method: Method) -> bool:
    return method.service == "tagindex.v1.ModelService"


def refuse_write(request: Any) -> NoReturn:
    raise WrongState("this server is read-only: send writes to the one that owns the collection")
