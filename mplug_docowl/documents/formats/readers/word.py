"""DOCX, as it reads with its tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import nsmap, qn

from mplug_docowl.documents.formats import flow
from mplug_docowl.documents.formats.flow import GAP, Break, Item, Picture, Text
from mplug_docowl.documents.formats.readers.drawings import graphics
from mplug_docowl.documents.formats.readers.packages import Package, repacked
from mplug_docowl.documents.formats.readers.tabulating import Box, arranged, with_tabbed_tables
from mplug_docowl.documents.formats.readers.word_styles import Styles, is_on, value
from mplug_docowl.documents.lexicon import CAPTION, PAGE_NUMBER, symbol
from mplug_docowl.documents.marks import TICKED, UNTICKED
from mplug_docowl.structure import BlockKind

_UNSEEN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WITHDRAWN = ("w:rPr/w:vanish", "w:rPr/w:strike", "w:rPr/w:dstrike")
_TEXT_WIDTH_EMU = 6_000_000


def read(package: Package) -> list[Item]:
    document = docx.Document(repacked(package, "wordprocessingml.document"))
    main, body = document.part, document.element.body
    related = {x.reltype.rpartition("/")[2]: x for x in main.rels.values() if not x.is_external}
    roots = {
        name: parse_xml(related[name].target_part.blob)
        for name in ("styles", "numbering", "footnotes", "endnotes")
        if name in related
    }
    styles = Styles(roots.get("styles"), roots.get("numbering"))
    story = _Story(main, styles)
    items = story.blocks(body)
    for number, (kind, name) in enumerate(story.notes, 1):
        for note in roots.get(f"{kind}s", ()):
            if note.get(qn("w:id")) == name:
                own = _Story(related[f"{kind}s"].target_part, styles, flow.raised(str(number)))
                items += [GAP, *own.blocks(note)]
    header, footer = (_running(body, main, styles, kind) for kind in ("header", "footer"))
    return with_tabbed_tables([*header, GAP, *items, GAP, *footer])


def _running(body: Any, main: Any, styles: Styles, kind: BlockKind) -> list[Item]:
    """Each header or footer once. Word's page numbers are not ours, so they are left out."""
    items: list[Item] = []
    for reference in body.iter(qn(f"w:{kind}Reference")):
        is_unused = reference.get(qn("w:type")) == "first" and not is_on(
            value(reference.getparent(), "w:titlePg")
        )
        part = main.related_parts.get(reference.get(qn("r:id")))
        for item in () if is_unused or part is None else _Story(part, styles).blocks(part.element):
            if isinstance(item, Text):
                kept = (x for x in item.text.split("\t") if not PAGE_NUMBER.fullmatch(x))
                item = Text("\t".join(kept), kind)
            items += [item] * (item not in items)
    return items


def _name(node: Any) -> str:
    return str(node.tag).rpartition("}")[2]


def _within(node: Any, *names: str) -> Iterator[Any]:
    """Its children with these names, even inside content controls and insertions."""
    for child in node:
        if (name := _name(child)) in names:
            yield child
        elif name not in _UNSEEN:
            yield from _within(child, *names)


class _Story:
    """The body, a header or a note."""

    def __init__(self, part: Any, styles: Styles, note_mark: str = "") -> None:
        self.notes: dict[tuple[str, str], int] = {}
        self._part, self._styles, self._note_mark = part, styles, note_mark
        self._fields: list[bool] = []  # for each that is open, whether its result has begun

    def blocks(self, parent: Any) -> list[Item]:
        items: list[Item] = []
        for node in _within(parent, "p", "tbl"):
            items += self._paragraph(node) if _name(node) == "p" else self._table(node)
        return items

    def _table(self, table: Any) -> list[Item]:
        boxes: list[Box] = []
        above: dict[int, Box] = {}
        rows = [row for row in _within(table, "tr") if value(row, "w:trPr/w:del") is None]
        num_headings = 0
        for number, row in enumerate(rows):
            num_headings += num_headings == number and is_on(value(row, "w:trPr/w:tblHeader"))
            column = int(value(row, "w:trPr/w:gridBefore") or 0)
            for cell in _within(row, "tc"):
                across = max(int(value(cell, "w:tcPr/w:gridSpan") or 1), 1)
                if value(cell, "w:tcPr/w:vMerge") in ("1", "continue") and column in above:
                    above[column].row_span += 1
                else:
                    items = [x for x in self.blocks(cell) if not isinstance(x, Break)]
                    above[column] = Box(items, number, column, 1, across)
                    boxes.append(above[column])
                column += across
        return arranged(boxes, num_headings)

    def _paragraph(self, node: Any) -> Iterator[Item]:
        styles, style = self._styles, value(node, "w:pPr/w:pStyle")
        pages: list[list[tuple[str, bool]]] = [[]]
        floating: list[Item] = []
        for run in _within(node, "r"):
            if not any(is_on(styles.of_run(run, style, path)) for path in _WITHDRAWN):
                is_bold = is_on(styles.of_run(run, style, "w:rPr/w:b"))
                is_raised = styles.of_run(run, None, "w:rPr/w:vertAlign") == "superscript"
                for piece in self._pieces(run):
                    if isinstance(piece, str):
                        pages[-1].append((flow.raised(piece) if is_raised else piece, is_bold))
                    elif isinstance(piece, Break):
                        pages.append([])
                    else:
                        floating.append(piece)
        is_deleted = value(node, "w:pPr/w:rPr/w:del") is not None and not any(pages)
        marker, level = ("", 0) if is_deleted else styles.marker(node)
        yield from [Break()] * is_on(styles.of_paragraph(node, "w:pPr/w:pageBreakBefore"))
        for index, runs in enumerate(pages):
            yield from [Break()] * bool(index)
            if (text := flow.paragraph(runs)).text:
                yield self._classed(node, text, marker, level)
                marker = ""
            elif not floating and not is_deleted:
                yield GAP
        yield from floating
        section = node.find("w:pPr/w:sectPr", nsmap)
        yield from [Break()] * (section is not None and value(section, "w:type") != "continuous")

    def _classed(self, node: Any, text: Text, marker: str, level: int) -> Text:
        name = (self._styles.of_style(value(node, "w:pPr/w:pStyle"), "w:name") or "").lower()
        outline = self._styles.of_paragraph(node, "w:pPr/w:outlineLvl") or "9"
        if marker := flow.tidy(marker):
            num_bold = text.num_bold and text.num_bold + len(marker) + 1
            text = Text(f"{marker} {text.text}", "list_item", level, num_bold)
        is_short = len(text.text) < 160
        if named := re.fullmatch(r"heading (\d)|title", name):
            outline = str(int(named[1] or 1) - 1)
        if is_short and int(outline) < 9:
            return Text(text.text.replace("\t", " "), "heading", min(int(outline) + 1, 6))
        if name.endswith("caption") or (
            is_short and CAPTION.match(text.text) and text.text[-1] != "."
        ):
            return replace(text, kind="caption")
        is_bold = text.num_bold >= len(text.text) and not re.search(r"[:\n\t]|[.,;]$", text.text)
        if is_short and is_bold and marker != "•" and _name(node.getparent()) == "body":
            return replace(text, kind="heading", level=3)
        return text

    def _pieces(self, run: Any) -> Iterator[str | Item]:
        for node in run:
            name = _name(node)
            if name == "fldChar":
                yield self._field(node)
            elif not all(self._fields):
                continue
            elif name == "t":
                yield node.text or ""
            elif name == "br" and node.get(qn("w:type")) == "page":
                yield Break()
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name == "sym":
                font = node.get(qn("w:font"), "").lower()
                yield symbol(chr(int(node.get(qn("w:char"), "20"), 16)), font)
            elif name in ("footnoteReference", "endnoteReference"):
                key = name.removesuffix("Reference"), node.get(qn("w:id"))
                yield flow.raised(str(self.notes.setdefault(key, len(self.notes) + 1)))
            elif name in ("footnoteRef", "endnoteRef"):
                yield self._note_mark
            elif name in ("drawing", "pict", "object", "AlternateContent"):
                yield from self._drawing(node)

    def _field(self, node: Any) -> str:
        """A field shows its saved result. An old form's box or list has none but its state."""
        kind = node.get(qn("w:fldCharType"))
        self._fields = {
            "begin": [*self._fields, False],
            "separate": [*self._fields[:-1], True],
        }.get(kind, self._fields[:-1])
        if (box := node.find("w:ffData/w:checkBox", nsmap)) is not None:
            return TICKED if is_on(value(box, "w:checked") or value(box, "w:default")) else UNTICKED
        choices = node.findall("w:ffData/w:ddList/w:listEntry", nsmap)
        chosen = int(value(node, "w:ffData/w:ddList/w:result") or 0)
        return "".join(choice.get(qn("w:val"), "") for choice in choices[chosen : chosen + 1])

    def _drawing(self, drawing: Any) -> Iterator[Item]:
        extent = next(_within(drawing, "extent"), None)
        width = None if extent is None else int(extent.get("cx", 0)) / _TEXT_WIDTH_EMU
        for node in _within(drawing, "txbxContent", "blip", "imagedata"):
            if _name(node) == "txbxContent":
                yield from (GAP, *self.blocks(node), GAP)
            elif part := self._part.related_parts.get(
                node.get(qn("r:embed")) or node.get(qn("r:id"))
            ):
                yield Picture(part.blob, width)
        yield from graphics(drawing, self._part)
