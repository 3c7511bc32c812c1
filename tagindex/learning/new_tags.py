"""A new tag from a few examples, with H frozen."""

from tagindex.codes import pack
from tagindex.errors import InvalidInput
from tagindex.features import has_signal
from tagindex.items import ContentLike, as_content, row_count
from tagindex.model import Model


def fit_tag(model: Model, examples: ContentLike, others: ContentLike = ()) -> bytes:
    """What a tagger needs of the tag under this model. It holds no word of the examples."""
    examples = as_content(examples)
    if row_count(examples):
        model.check(examples)
        features = model.featurizer(examples)
        if (useful := has_signal(features)).any():
            return pack(model.hash_function(features)[useful].mean(axis=0)).tobytes()
    raise InvalidInput("no example has content that the model knows: give others, or train again")
