"""The charts and diagrams that Word and PowerPoint share."""

from typing import Any

from lxml import etree

from mplug_docowl.documents.formats.flow import Entry, Item, Text, tidy
from mplug_docowl.documents.formats.readers.tabulating import table

_NAMES = {
    "a": "http://schemas.openxmlformats.org/drawingml/2006/main",
    "c": "http://schemas.openxmlformats.org/drawingml/2006/chart",
    "d": "http://schemas.openxmlformats.org/drawingml/2006/diagram",
    "r": "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
}


def _find(node: Any, path: str) -> Any:
    return etree.XPath(path, namespaces=_NAMES)(node)


def graphics(node: Any, part: Any) -> list[Item]:
    """Those under an element of this part of a package."""
    items: list[Item] = []
    for name in _find(node, ".//c:chart/@r:id | .//d:relIds/@r:dm"):
        if name in part.rels and not part.rels[name].is_external:
            root = etree.fromstring(part.rels[name].target_part.blob)
            items += _chart(root) if _find(root, "c:chart") else _diagram(root)
    return items


def _diagram(root: Any) -> list[Item]:
    texts = (tidy("".join(_find(line, ".//a:t/text()"))) for line in _find(root, ".//d:t/a:p"))
    return [Text(f"• {text}", "list_item") for text in texts if text]


def _chart(root: Any) -> list[Item]:
    """As a table of the values that it was drawn from."""
    title = tidy("".join(_find(root, "c:chart/c:title//a:t/text() | c:chart/c:title//c:v/text()")))
    cells: dict[tuple[int, int], str] = {}
    for column, series in enumerate(_find(root, ".//c:ser"), 1):
        cells[0, column] = "".join(_find(series, "c:tx//c:v/text()"))
        for place, path in ((0, "c:cat | c:xVal"), (column, "c:val | c:yVal")):
            for point in _find(series, f"({path})//c:pt"):
                cells.setdefault((int(point.get("idx")) + 1, place), _value(point))
    entries = [Entry(text, *place) for place in sorted(cells) if (text := tidy(cells[place]))]
    return [Text(title, "caption"), *([table(entries, 1, title)] if entries else [])]


def _value(point: Any) -> str:
    text = "".join(_find(point, "c:v/text()"))
    if not (code := "".join(_find(point, "../c:formatCode/text()"))):
        return text
    from xlfmt import format_value

    try:
        return str(format_value(float(text), code))
    except ValueError:
        return text
