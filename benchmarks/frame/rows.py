"""One measured figure beside its target, and the table of them."""

from collections.abc import Iterable
from dataclasses import dataclass

HEADER = "| what | against | threads | measured | target | result | detail |\n" + "| --- " * 7 + "|"


@dataclass(frozen=True)
class Row:
    what: str
    against: str
    measured: float
    target: float | None = None  # None: shown for information.
    at_most: bool = False  # The target is a ceiling, not a floor.
    unit: str = "x"  # Printed straight after the number: "x", "%", " GB", "".
    threads: int | None = None
    detail: str = ""  # The raw figures behind a ratio.

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        return self.measured <= self.target if self.at_most else self.measured >= self.target

    def __str__(self) -> str:
        bound = "at most" if self.at_most else "at least"
        cells = [
            self.what,
            self.against,
            str(self.threads or ""),
            self._figure(self.measured),
            "" if self.target is None else f"{bound} {self._figure(self.target)}",
            "" if self.met is None else "met" if self.met else "MISSED",
            self.detail,
        ]
        return f"| {' | '.join(cells)} |"

    def _figure(self, value: float) -> str:
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + self.unit


def table(rows: Iterable[Row]) -> str:
    """The rows as a Markdown table."""
    return "\n".join([HEADER, *map(str, rows)])
