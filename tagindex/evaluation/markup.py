"""HTML built so that text stays text: every string that is not `Markup` is escaped."""

from html import escape


class Markup(str):
    """What `element` has built."""


def element(name: str, *children: str, **attributes: object) -> Markup:
    """In the name of an attribute, `_` stands for `-` and is dropped from the end."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(_plain(value))}"'
        for key, value in attributes.items()
    )
    inside = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{name}{opening}>{inside}</{name}>")


def _plain(value: object) -> str:
    return f"{value:.1f}" if isinstance(value, float) else str(value)
