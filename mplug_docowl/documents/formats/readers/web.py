"""HTML, as a reader with no scripts and no network would see it."""

import base64
import binascii
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from mplug_docowl.documents.formats import flow
from mplug_docowl.documents.formats.flow import GAP, Item, Picture, Text, Typed
from mplug_docowl.documents.formats.readers.numbering import spelt
from mplug_docowl.documents.formats.readers.tabulating import Box, arranged, with_tabbed_tables
from mplug_docowl.documents.marks import TICKED, UNTICKED
from mplug_docowl.structure import BlockKind


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.split())


_UNSEEN = _tags(
    "head script style template iframe object embed svg canvas audio video del s strike"
)
_SPACED = _tags("p h1 h2 h3 h4 h5 h6 blockquote dl figure address section article hr form fieldset")
_BLOCKS = _SPACED | _tags(
    "div li ul ol dt header footer nav main aside center caption figcaption summary details legend"
)
_BOLD = _tags("b strong th dt")
_HIDING = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_WEIGHT = re.compile(r"font(?:-weight)?\s*:\s*(?:bold|[6-9]00\b)", re.IGNORECASE)
_SIDE_BY_SIDE = re.compile(r"display\s*:\s*(?:flex|table-row)\b", re.IGNORECASE)
_AT_RULE = re.compile(r"/\*.*?\*/|@[^{};]*(?:;|\{(?:[^{}]|\{[^{}]*\})*+\})", re.DOTALL)
_MAX_RULES, _MAX_DEPTH = 500, 200
_COUNTING = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}


def read(html: str, pictures: Mapping[str, bytes] | None = None) -> list[Item]:
    """`pictures` are those that came with it, by their addresses."""
    flow.check_limit(html.count("<"), 4 * flow.MAX_PIECES, "HTML tags")
    tree = LexborHTMLParser(html)
    page = _Page(_styles(tree), pictures or {})
    return with_tabbed_tables(page.flow(tree.body, _Style()) if tree.body else [])


def _styles(tree: LexborHTMLParser) -> dict[int, str]:
    """What the page's own style sheets hide, embolden or set side by side, on any screen."""
    sheets = _AT_RULE.sub("", "\n".join(node.text() for node in tree.css("style")))
    rules = [rule.partition("{")[::2] for rule in sheets.split("}")]
    styles: dict[int, str] = {}
    wanted = [x for x in rules if re.search(r"display|visibility|font", x[1])]
    for selector, body in wanted[:_MAX_RULES]:
        with suppress(SelectolaxError):
            for node in tree.css(selector.strip()) if selector.strip() else ():
                styles[node.mem_id] = f"{styles.get(node.mem_id, '')};{body}"
    return styles


@dataclass(frozen=True)
class _Style:
    kind: BlockKind = "paragraph"
    level: int = 0
    is_bold: bool = False
    is_raised: bool = False
    depth: int = 0


class _Page:
    def __init__(self, styles: dict[int, str], pictures: Mapping[str, bytes]) -> None:
        self._styles, self._pictures = styles, pictures
        self._items: list[Item] = []
        self._runs: list[tuple[str, bool]] = []
        self._marker = ""  # of a list's item whose text has not come yet

    def flow(self, node: LexborNode, style: _Style) -> list[Item]:
        own = _Page(self._styles, self._pictures)
        own._children(node, replace(style, is_bold=self._is_bold(node, style)))
        own._end_paragraph(style)
        return own._items

    def _css(self, node: LexborNode) -> str:
        return f"{self._styles.get(node.mem_id, '')};{node.attributes.get('style') or ''}"

    def _is_bold(self, node: LexborNode, style: _Style) -> bool:
        return style.is_bold or node.tag in _BOLD or bool(_WEIGHT.search(self._css(node)))

    def _is_seen(self, node: LexborNode) -> bool:
        """Of several `display` values, the last holds."""
        if not node.is_element_node or node.tag in _UNSEEN or "hidden" in node.attributes:
            return False
        css = self._css(node)
        return not _HIDING.search(css[max(css.lower().rfind("display"), 0) :])

    def _end_paragraph(self, style: _Style) -> None:
        text, self._runs = flow.paragraph(self._runs, style.kind, style.level), []
        if text.text and self._marker:
            is_ticked = self._marker == "• " and text.text[0] in (TICKED, UNTICKED)
            marker, self._marker = "" if is_ticked else self._marker, ""
            kind = "list_item" if text.kind == "paragraph" else text.kind
            num_bold = text.num_bold and text.num_bold + len(marker)
            text = Text(marker + text.text, kind, text.level, num_bold)
        self._items += [text] if text.text else []

    def _children(self, node: LexborNode, style: _Style) -> None:
        flow.check_limit(style.depth, _MAX_DEPTH, "HTML elements one within another")
        style = replace(style, depth=style.depth + 1)
        count = _number(node, "start", 1) if node.tag == "ol" else 0
        for child in node.iter(include_text=True):
            if child.is_text_node:
                text = re.sub(r"\s+", " ", child.text_content or "")
                self._runs.append((flow.raised(text) if style.is_raised else text, style.is_bold))
            elif self._is_seen(child):
                if child.tag == "li":
                    self._end_paragraph(style)
                    count = _number(child, "value", count)
                    counting = _COUNTING.get(node.attributes.get("type") or "", "decimal")
                    self._marker = f"{spelt(count, counting)}. " if node.tag == "ol" else "• "
                    count += 1
                self._element(child, style)

    def _element(self, node: LexborNode, style: _Style) -> None:
        tag = node.tag or ""
        own = replace(style, is_bold=self._is_bold(node, style))
        if tag == "br":
            self._runs.append(("\n", True))
        elif tag in ("input", "select"):
            self._runs.append((f" {_filled_in(node)} ", False))
        elif tag == "img":
            if content := self._picture(node.attributes.get("src") or ""):
                self._end_paragraph(style)
                self._items.append(Picture(content, _number(node, "width", 0) / 680 or None))
        elif tag in ("table", "pre"):
            self._end_paragraph(style)
            self._items += self._table(node, own) if tag == "table" else _preformatted(node)
        elif tag == "dd":
            self._definition(node, own)
        elif tag in _BLOCKS or re.search(r"display\s*:\s*block", self._css(node)):
            self._end_paragraph(style)
            self._block(node, tag, own)
        else:
            self._children(node, replace(own, is_raised=own.is_raised or tag == "sup"))

    def _block(self, node: LexborNode, tag: str, style: _Style) -> None:
        if re.fullmatch(r"h\d", tag):
            style = replace(style, kind="heading", level=int(tag[1]))
        elif tag in ("caption", "figcaption"):
            style = replace(style, kind="caption")
        elif tag in ("ul", "ol", "blockquote") and style.kind != "heading":
            style = replace(style, level=style.level + 1)
        self._items += [GAP] * (tag in _SPACED)
        parts = list(filter(self._is_seen, node.iter()))
        css = self._css(node)
        is_row = _SIDE_BY_SIDE.search(css) and "column" not in css and len(parts) > 1
        if is_row and tag == "div" and not node.text(deep=False).strip():
            boxes = [Box(self._alone(part, style), 0, n) for n, part in enumerate(parts)]
            self._items += arranged(boxes)[1:-1]
        else:
            self._children(node, style)
            self._end_paragraph(style)
        self._items += [GAP] * (tag in _SPACED)
        self._marker = "" if tag == "li" else self._marker

    def _alone(self, node: LexborNode, style: _Style) -> list[Item]:
        own = _Page(self._styles, self._pictures)
        own._element(node, replace(style, depth=style.depth + 2))
        own._end_paragraph(style)
        return own._items

    def _definition(self, node: LexborNode, style: _Style) -> None:
        """It stands beside its term."""
        items, term = self.flow(node, style), self._items[-1] if self._items else GAP
        first = items[0] if items else None
        if (
            isinstance(term, Text)
            and isinstance(first, Text)
            and term.num_bold == len(term.text) > 0
        ):
            self._items[-1] = replace(term, text=flow.tidy(f"{term.text}\t{first.text}"))
            del items[0]
        self._items += items

    def _table(self, node: LexborNode, style: _Style) -> list[Item]:
        style = _Style(is_bold=style.is_bold, depth=style.depth + 2)
        parts = sorted(filter(self._is_seen, node.iter()), key=lambda part: part.tag == "tfoot")
        captions = [x for part in parts if part.tag == "caption" for x in self._alone(part, style)]
        rows = [(x, p) for p in parts for x in p.iter() if x.tag == "tr" and self._is_seen(x)]
        boxes, num_headings = [], 0
        taken: dict[int, int] = {}  # the row up to which each column is covered
        for number, (row, part) in enumerate(rows):
            cells, column = list(filter(self._is_seen, row.iter())), 0
            filled = [cell for cell in cells if cell.tag == "th" or cell.text().strip()]
            if part.tag == "thead" or (len(filled) > 1 and all(x.tag == "th" for x in filled)):
                num_headings += num_headings == number
            in_row = replace(style, is_bold=self._is_bold(row, style))
            for cell in cells:
                while taken.get(column, 0) > number:
                    column += 1
                down = max(_number(cell, "rowspan", 1), 1)
                across = min(max(_number(cell, "colspan", 1), 1), flow.MAX_COLUMNS)
                taken |= dict.fromkeys(range(column, column + across), number + down)
                boxes.append(Box(self.flow(cell, in_row), number, column, down, across))
        return captions + arranged(boxes, num_headings)

    def _picture(self, address: str) -> bytes | None:
        if match := re.match(r"data:image/(?!svg)[^,]*;base64,", address):
            with suppress(binascii.Error, ValueError):
                return base64.b64decode(address[match.end() :])
        return self._pictures.get(address)


def _number(node: LexborNode, name: str, default: int) -> int:
    match = re.fullmatch(r"\s*(\d{1,6})(?:px)?\s*", node.attributes.get(name) or "")
    return int(match[1]) if match else default


def _filled_in(node: LexborNode) -> str:
    if node.tag == "select":
        chosen = node.css_first("option[selected]") or node.css_first("option")
        return chosen.text() if chosen else ""
    kind = (node.attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return TICKED if "checked" in node.attributes else UNTICKED
    return "" if kind in ("hidden", "password") else node.attributes.get("value") or ""


def _preformatted(node: LexborNode) -> list[Item]:
    lines = [flow.printable(x).expandtabs().rstrip() for x in node.text().strip("\n").splitlines()]
    if max(map(len, lines), default=0) > 300:
        return [Text(flow.tidy("\n".join(lines)))]
    return [Typed(tuple(lines))] if any(lines) else []
