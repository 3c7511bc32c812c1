"""An evaluation's figures, and the ways to show them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from tagindex.api import TagApi
from tagindex.evaluation import summary
from tagindex.evaluation.examples import Example, stored_examples
from tagindex.evaluation.report import html_report


@dataclass(frozen=True)
class Evaluation:
    figures: dict[str, Any]
    examples: dict[str, list[Example]] = field(default_factory=dict, repr=False)

    def as_json(self) -> dict[str, Any]:
        """The figures. They hold no item's id or content, so they can be kept with a model."""
        return self.figures

    @classmethod
    def from_json(cls, figures: dict[str, Any]) -> Self:
        return cls(figures)

    def with_stored_examples(self, api: TagApi) -> Self:
        """For figures read back from JSON: shows each notable tag with its nearest stored items."""
        tags = [row["tag"] for row in self.figures["best_tags"] + self.figures["worst_tags"]]
        return replace(self, examples={tag: stored_examples(tag, api) for tag in tags})

    def warnings(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        return summary.warnings(self.figures)

    def table(self) -> str:
        return summary.text(self.figures)

    def html(self) -> str:
        """One page that needs no other file and no network."""
        return html_report(self.figures, self.examples)
