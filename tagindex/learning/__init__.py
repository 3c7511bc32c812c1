"""From tagged items to a model. Every method goes through the steps of `learn`."""

from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from tagindex.items import ContentLike, Items, as_content, row_count
from tagindex.learning.calibration import calibrated
from tagindex.learning.new_tags import fit_tag as fit_tag
from tagindex.learning.ranking.learner import RankingLearner
from tagindex.learning.survey import Source
from tagindex.learning.training_set import TrainingSet
from tagindex.model import Model
from tagindex.progress import Progress, progress_bar, silent
from tagindex.settings import Settings
from tagindex.tagger import Tagger
from tagindex.threads import serial_blas

_DEFAULTS = Settings()
# What a learner returns.
_LEARNED = "hash_function", "tag_codes", "hidden_layer", "rescorer", "learned_codes"


def train(content: ContentLike, tags: Iterable[Iterable[str] | None], **settings: Any) -> Tagger:
    """A tagger for texts, a matrix or a SciPy sparse matrix, given each row's tags.

    The keywords are the fields of `Settings`.
    """
    content = as_content(content)
    items = Items.of(map(str, range(row_count(content))), content, tags)
    with progress_bar() as progress:
        return Tagger(learn(lambda: [items], Settings(**settings), progress=progress))


def learn(
    source: Source,
    settings: Settings = _DEFAULTS,
    *,
    progress: Progress = silent,
    on_validation: Callable[[Tagger, Items], None] | None = None,
    scratch: Path | None = None,
) -> Model:
    """Fits without a validation slice, calibrates on the slice, then refits with it.

    `source` gives the items in batches, and is called again if they are too many to hold.
    `on_validation` gets the slice and the tagger that has not yet seen it.
    """
    with serial_blas(), closing(TrainingSet(source, progress, scratch)) as data:
        learner: Any
        if settings.method == "ranking":
            learner = RankingLearner(data, settings, progress)
        else:
            from tagindex.learning.papers.learner import PaperLearner

            learner = PaperLearner(data, settings, progress)
        unscored = np.zeros(settings.bits + 1, np.float32)
        model = Model(
            settings=settings,
            kind=data.kind,
            item_count=data.item_count,
            tags=data.tags,
            counts=data.counts,
            featurizer=data.featurizer,
            prediction_scores=unscored,
            completion_scores=unscored,
            threshold=0.0,
            radius=0,
            pull=0.0,
            **learner.fit(),
        )
        progress("calibrating", 0, 0)
        model = calibrated(model, data.validation)
        if on_validation and data.validation.tags.nnz:
            on_validation(Tagger(model), data.validation_items)
        chosen = {name: value for name, value in vars(model).items() if name not in _LEARNED}
        del model  # Its arrays are as large as the final ones.
        return Model(**chosen, **learner.refit())
