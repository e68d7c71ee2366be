"""ODT, ODS and ODP."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from mplug_docowl.documents.formats import flow
from mplug_docowl.documents.formats.flow import GAP, Entry, Item, Text
from mplug_docowl.documents.formats.readers import sheets
from mplug_docowl.documents.formats.readers.opendocument_text import (
    Reader,
    attributes,
    inches,
    name_of,
    rows_of,
    spans,
)
from mplug_docowl.documents.formats.readers.packages import Package
from mplug_docowl.documents.formats.readers.slides import Shape, slide
from mplug_docowl.documents.formats.readers.tabulating import with_tabbed_tables
from mplug_docowl.documents.lexicon import PAGE_NUMBER
from mplug_docowl.structure import BlockKind

_LAST_COLUMN = 16_384


def read(package: Package) -> list[Item]:
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
    styles, content = (
        etree.fromstring(package.get(name, b"<none/>"), parser)
        for name in ("styles.xml", "content.xml")
    )
    reader, body = Reader(package, [styles, content]), content.find("{*}body")[0]
    if name_of(body) == "spreadsheet":
        return list(_workbook(reader, body))
    if name_of(body) in ("presentation", "drawing"):
        return [item for page in body.iterfind("{*}page") for item in _slide(reader, page)]
    header, footer = (_running(reader, styles, kind) for kind in ("header", "footer"))
    items = list(reader.blocks(body))
    return with_tabbed_tables([*header, GAP, *items, GAP, *reader.notes, GAP, *footer])


def _running(reader: Reader, styles: Any, kind: BlockKind) -> list[Item]:
    items: list[Item] = []
    for node in styles.iter(f"{{*}}{kind}", f"{{*}}{kind}-first"):
        for item in reader.blocks(node) if attributes(node).get("display") != "false" else ():
            if isinstance(item, Text):
                item = GAP if PAGE_NUMBER.fullmatch(f"{item.text} 1") else Text(item.text, kind)
            items += [item] * (item not in items)
    return items


def _slide(reader: Reader, page: Any) -> list[Item]:
    notes = [item for node in page.iterfind("{*}notes") for item in reader.blocks(node)]
    return slide(list(_shapes(reader, page)), notes)


def _shapes(reader: Reader, parent: Any) -> Iterator[Shape]:
    for node in parent:
        own = attributes(node)
        if name_of(node) == "g":
            yield from _shapes(reader, node)
        elif name_of(node) != "notes" and own.get("class") != "page-number":
            items, is_title = list(reader.frame(node)), own.get("class") == "title"
            if is_title:
                items = [Text(x.text, "heading", 1) if isinstance(x, Text) else x for x in items]
            left, top, width, height = (inches(own.get(x)) for x in ("x", "y", "width", "height"))
            yield Shape(left, top, left + width, top + height, items, is_title)


def _workbook(reader: Reader, body: Any) -> Iterator[Item]:
    count = 0
    for table in body.iterfind("{*}table"):
        own = attributes(table)
        name = flow.tidy(own.get("name", ""))
        if reader.setting(own.get("style-name"), "display") == "false":
            yield sheets.hidden_sheet(name)
            continue
        entries, notices = _cells(reader, table, count)
        count += len(entries)
        items = sheets.sheet(entries, name)
        yield from (*items[:1], *notices, *items[1:])


def _cells(reader: Reader, table: Any, num_earlier: int) -> tuple[list[Entry], list[Item]]:
    """A file says how often a row or a cell repeats, which for an empty one may be a million."""
    is_hidden: list[bool] = []
    for own in map(attributes, table.iter("{*}table-column")):
        count = min(int(own.get("number-columns-repeated", 1)), _LAST_COLUMN - len(is_hidden))
        is_hidden += [own.get("visibility", "visible") != "visible"] * count
    hidden = {column for column, it_is in enumerate(is_hidden) if it_is}
    entries: list[Entry] = []
    notices: dict[Item, None] = {}
    number = 0
    for row in rows_of(table):
        filled, column = list[Entry](), 0
        for cell in row:
            own = attributes(cell)
            count = min(int(own.get("number-columns-repeated", 1)), _LAST_COLUMN)
            if text := _shown(reader, cell, own):
                is_bold = reader.setting(own.get("style-name"), "font-weight") == "bold"
                filled += (Entry(text, 0, column + n, *spans(own), is_bold) for n in range(count))
                flow.check_pieces(len(filled))
            elif "formula" in own and not len(cell) and "string-value" not in own:
                notices[sheets.UNCALCULATED] = None
            column += count
        own = attributes(row)
        is_shown = own.get("visibility", "visible") == "visible"
        shown = [entry for entry in filled if is_shown and entry.column not in hidden]
        if len(shown) < len(filled):
            notices[sheets.HIDDEN_CELLS] = None
        count = int(own.get("number-rows-repeated", 1))
        flow.check_pieces(num_earlier + len(entries) + count * len(shown))
        entries += (x._replace(row=number + n) for n in range(count if shown else 0) for x in shown)
        number += count
    return entries, list(notices)


def _shown(reader: Reader, cell: Any, own: dict[str, str]) -> str:
    """The file has each value as it was shown, unless a script wrote it."""
    if name_of(cell) != "table-cell":
        return ""
    lines = ("".join(text for text, _ in reader.runs(x, [])) for x in cell.iterfind("{*}p"))
    return flow.tidy("\n".join(lines) if len(cell) else own.get("value", own.get("date-value", "")))
