"""How good a model's tags are on held-out items, beside always answering the most popular tags."""

from tagindex.evaluation.evaluating import evaluate
from tagindex.evaluation.result import Evaluation

__all__ = ["Evaluation", "evaluate"]
