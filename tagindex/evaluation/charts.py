"""The report's plots, as inline SVG. The vertical axis always runs from 0 to 100%."""

import math
from collections.abc import Mapping, Sequence

from tagindex.evaluation.markup import Markup, element

Point = tuple[float, float]

_WIDTH, _HEIGHT = 480, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 458, 34, 254


def line_chart(
    axis: str,
    lines: Mapping[str, Sequence[Point]],
    span: tuple[float, float] = (0, 1),
    default: float | None = None,
) -> Markup:
    """A line for each name over the `span` of the horizontal axis, with `default` marked."""
    low, high = span

    def across(x: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (x - low) / (high - low)

    parts = [_label(f"{tick:g}", across(tick), _BOTTOM + 18) for tick in _ticks(low, high)]
    if default is not None:
        x = across(default)
        parts.append(element("line", x1=x, x2=x, y1=_TOP, y2=_BOTTOM, class_="default"))
        parts.append(_label("default", x, _TOP - 4))
    for name, points in lines.items():
        path = " ".join(f"{across(x):.1f},{_height(y):.1f}" for x, y in points)
        dots = [
            element("circle", _tip(f"{x:.4g}", name, y), cx=across(x), cy=_height(y), r=3)
            for x, y in points
        ]
        parts.append(element("g", element("polyline", points=path), *dots, class_=name.lower()))
    return _chart(axis, list(lines), parts)


def bar_chart(axis: str, groups: Sequence[str], bars: Mapping[str, Sequence[float]]) -> Markup:
    """In each group, one bar for each name."""
    step = (_RIGHT - _LEFT) / len(groups)
    width = min(step * 0.8 / len(bars), 28)
    parts = []
    for position, group in enumerate(groups):
        middle = _LEFT + step * (position + 0.5)
        parts.append(_label(group, middle, _BOTTOM + 18))
        for place, (name, values) in enumerate(bars.items()):
            x, y = middle + width * (place - len(bars) / 2), _height(values[position])
            box = {"x": x, "y": y, "width": width - 2, "height": _BOTTOM - y}
            tip = _tip(group, name, values[position])
            parts.append(element("rect", tip, class_=name.lower(), **box))
    return _chart(axis, list(bars), parts)


def _chart(axis: str, names: list[str], parts: list[Markup]) -> Markup:
    frame = [_label(axis, (_LEFT + _RIGHT) / 2, _HEIGHT - 6)]
    for share in (0, 0.25, 0.5, 0.75, 1):
        y = _height(share)
        frame.append(element("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y, class_="grid"))
        frame.append(_label(f"{share:.0%}", _LEFT - 6, y + 4, "end"))
    for place, name in enumerate(names):
        x = _LEFT + 96 * place
        frame.append(element("rect", x=x, y=2, width=10, height=10, rx=2, class_=name.lower()))
        frame.append(_label(name, x + 15, 11, "start"))
    about = {"role": "img", "aria_label": f"{', '.join(names)} by {axis}"}
    return element("svg", *frame, *parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", **about)


def _height(share: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * share


def _ticks(low: float, high: float) -> list[float]:
    step = next(step for step in (0.2, 1, 2, 5, 10, 20, 50, 100, 200) if high - low <= 8 * step)
    step = step if high == 1 else math.ceil(step)
    return [step * tick for tick in range(math.ceil(low / step), int(high / step + 1e-9) + 1)]


def _label(text: str, x: float, y: float, anchor: str = "middle") -> Markup:
    return element("text", text, x=x, y=y, text_anchor=anchor)


def _tip(place: str, name: str, share: float) -> Markup:
    return element("title", f"{place}: {name} {share:.1%}")
