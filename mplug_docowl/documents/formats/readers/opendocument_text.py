"""OpenDocument's paragraphs, lists, tables and frames, which its three kinds of file share."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from mplug_docowl.documents.formats import flow
from mplug_docowl.documents.formats.flow import GAP, Break, Item, Picture, Text
from mplug_docowl.documents.formats.readers.numbering import Counter, spelt
from mplug_docowl.documents.formats.readers.packages import Package
from mplug_docowl.documents.formats.readers.tabulating import Box, arranged

_UNSEEN = {"tracked-changes", "annotation", "title", "desc", "forms", "notes", "page-number"}
_CHARACTERS = {"s": " ", "tab": "\t", "line-break": "\n"}
_COUNTING = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_INCHES = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72}
_TEXT_INCHES, _MAX_ANCESTORS = 6.5, 20


@cache
def _local(name: object) -> str:
    return str(name).rpartition("}")[2]


def name_of(node: Any) -> str:
    return _local(node.tag)


def attributes(node: Any) -> dict[str, str]:
    return {_local(name): text for name, text in node.items()}


def inches(length: str | None) -> float:
    match = re.fullmatch(r"(-?\d*\.?\d+)(in|cm|mm|pt)", length or "")
    return float(match[1]) / _INCHES[match[2]] if match else 0.0


def rows_of(table: Any) -> Iterator[Any]:
    for node in table:
        if name_of(node) == "table-row":
            yield node
        elif name_of(node) in ("table-header-rows", "table-rows", "table-row-group"):
            yield from rows_of(node)


def spans(own: dict[str, str]) -> tuple[int, int]:
    down, across = (int(own.get(f"number-{x}-spanned", 1)) for x in ("rows", "columns"))
    return max(down, 1), max(across, 1)


class Reader:
    def __init__(self, package: Package, roots: list[Any]) -> None:
        self.notes: list[Item] = []
        self._package = package
        self._styles: dict[str, dict[str, str]] = {}
        self._lists: dict[str, dict[int, dict[str, str]]] = {}
        self._counters: dict[str, Counter] = defaultdict(Counter)
        for root in roots:
            for style in root.iter("{*}style"):
                own = {k: v for node in (*style, style) for k, v in attributes(node).items()}
                self._styles[own.get("name", "")] = own
            for style in root.iter("{*}list-style", "{*}outline-style"):
                name = attributes(style).get("name", "") * (name_of(style) == "list-style")
                self._lists[name] = {int(x.get("level", 1)) - 1: x for x in map(attributes, style)}

    def setting(self, style: str | None, name: str) -> str | None:
        for _ in range(_MAX_ANCESTORS):
            if not (own := self._styles.get(style or "")) or name in own:
                return own[name] if own else None
            style = own.get("parent-style-name")
        return None

    def blocks(self, parent: Any, level: int = 0, list_style: str = "") -> Iterator[Item]:
        for node in parent:
            match name_of(node):
                case "p" | "h":
                    yield from self._paragraph(node)
                case "list":
                    yield from self._list(node, level, list_style)
                case "table":
                    yield from self._table(node)
                case "frame":
                    yield from self.frame(node)
                case name if name not in _UNSEEN and not name.endswith("-source"):
                    if attributes(node).get("display") != "none":
                        yield from self.blocks(node, level, list_style)

    def frame(self, frame: Any) -> Iterator[Item]:
        """A picture after its content is only a preview of that."""
        items = list(self.blocks(frame))
        if any(item != GAP for item in items):
            yield from items
            return
        width = inches(attributes(frame).get("width")) / _TEXT_INCHES
        names = (attributes(node).get("href", "") for node in frame.iterfind("{*}image"))
        contents = [self._package.get(name.removeprefix("./")) for name in names]
        yield from (Picture(content, width or None) for content in contents[-1:] if content)

    def _marker(self, style: str, level: int, start: str | None = None) -> str:
        levels, counter = self._lists.get(style, {}), self._counters[style]
        if not (own := levels.get(level, {})).get("num-format"):
            return "" if "num-format" in own or not style else "•"
        counter.advance(level, int(start or own.get("start-value", "1")), bool(start))
        shown = range(max(level + 1 - int(own.get("display-levels", 1)), 0), level + 1)
        formats = (_COUNTING.get(levels.get(n, own).get("num-format", ""), "") for n in shown)
        number = ".".join(map(spelt, (counter.counts.get(n, 1) for n in shown), formats))
        return f"{own.get('num-prefix', '')}{number}{own.get('num-suffix', '')}"

    def _list(self, node: Any, level: int, style: str) -> Iterator[Item]:
        own = attributes(node)
        style = own.get("style-name") or style or "plain"
        before = node.getprevious()  # a slide's list is saved in pieces
        is_piece = before is not None and (name_of(before), name_of(node.getparent())) == (
            "list",
            "text-box",
        )
        goes_on = is_piece or own.get("continue-numbering") == "true" or "continue-list" in own
        if not level and not goes_on:
            self._counters.pop(style, None)
        for entry in node:
            marker = ""
            if name_of(entry) == "list-item" and len(entry) and name_of(entry[0]) != "list":
                marker = self._marker(style, level, attributes(entry).get("start-value"))
            for item in self.blocks(entry, level + 1, style):
                if marker and isinstance(item, Text) and item.text:
                    item = replace(item, text=flow.tidy(f"{marker} {item.text}"), num_bold=0)
                    if item.kind != "heading":
                        item = replace(item, kind="list_item", level=level)
                    marker = ""
                yield item

    def _table(self, table: Any) -> list[Item]:
        boxes, num_headings = [], 0
        for number, row in enumerate(rows_of(table)):
            num_headings += name_of(row.getparent()) == "table-header-rows"
            column = 0
            for cell in row:
                own = attributes(cell)
                count = min(int(own.get("number-columns-repeated", 1)), flow.MAX_COLUMNS)
                if name_of(cell) == "table-cell":
                    items = [item for item in self.blocks(cell) if not isinstance(item, Break)]
                    boxes += [Box(items, number, column + n, *spans(own)) for n in range(count)]
                    flow.check_pieces(len(boxes))
                column += count
        return arranged(boxes, num_headings)

    def _paragraph(self, node: Any) -> Iterator[Item]:
        own, floating = attributes(node), list[Item]()
        style = own.get("style-name")
        text = flow.paragraph(self.runs(node, floating))
        yield from [Break()] * (self.setting(style, "break-before") == "page")
        if text.text and (
            name_of(node) == "h" or "Title" in (style, self.setting(style, "parent-style-name"))
        ):
            level = int(own.get("outline-level", 1))
            is_numbered = name_of(node) == "h" and name_of(node.getparent()) != "list-item"
            marker = self._marker("", level - 1) if is_numbered else ""
            text = Text(flow.tidy(f"{marker} {text.text}"), "heading", min(max(level, 1), 6))
        yield from [text] * bool(text.text or not floating) + floating

    def runs(
        self, node: Any, floating: list[Item], is_bold: bool = False
    ) -> Iterator[tuple[str, bool]]:
        """What is anchored in the text joins `floating`."""
        style = attributes(node).get("style-name")
        is_struck = self.setting(style, "text-line-through-style") not in (None, "none")
        if is_struck or self.setting(style, "display") == "none":
            return
        weight = self.setting(style, "font-weight")
        is_bold = weight == "bold" if weight else is_bold
        is_raised = re.match(r"super|[1-9]", self.setting(style, "text-position") or "")

        def own(text: str | None) -> tuple[str, bool]:
            text = re.sub(r"[\t\r\n]", " ", text or "")
            return flow.raised(text) if is_raised else text, is_bold

        yield own(node.text)
        for child in node:
            name = name_of(child)
            if name in _CHARACTERS:
                yield _CHARACTERS[name], is_bold
            elif name == "note":
                yield (mark := flow.raised(child.findtext("{*}note-citation", ""))), is_bold
                texts = (x.text for x in self.blocks(child) if isinstance(x, Text))
                self.notes.append(Text(flow.tidy(" ".join([mark, *texts]))))
            elif name in ("frame", "custom-shape", "g"):
                floating += self.frame(child)
            elif name not in _UNSEEN:
                yield from self.runs(child, floating, is_bold)
            yield own(child.tail)
