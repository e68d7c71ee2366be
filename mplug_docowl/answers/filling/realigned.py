"""A bill's line items, found from the words' places under their headings.

It reads what the general search for tables cuts apart: items with notes between them, a page that
goes on without headings, a receipt that gives each item two lines.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from mplug_docowl.answers.filling import shapes
from mplug_docowl.answers.filling.concepts import column_concept, label_meaning
from mplug_docowl.answers.filling.filled import Place
from mplug_docowl.answers.filling.headed import Cells, Headed
from mplug_docowl.answers.filling.strips import Span, Strip, joined
from mplug_docowl.answers.filling.tags import DIRECTIONS, UNKNOWN

_MAIN = frozenset({"description", "quantity", "unit_price", "amount"})
_FIGURES = ("quantity", "unit_price", "amount", "tax", "tax_rate", "discount", "position")
_COUNT = re.compile(r"(\d{1,3}) ?[xX\u00d7*]? (?=[^\W\d])")
_MAX_HEADINGS = 16


@dataclass
class _Line:
    spans: dict[int, list[Span]] = field(default_factory=lambda: defaultdict(list))

    def cells(self) -> Cells:
        return {
            column: Place.of(_unwrapped(spans)) for column, spans in self.spans.items() if spans
        }


def under_headings(strips: Sequence[Strip]) -> Headed | None:
    start = next((n for n, strip in enumerate(strips) if _is_headings(strip)), None)
    if start is None:
        return None
    headings, end = _stacked(strips, start)
    is_ocr = headings[0].page.source == "ocr"
    table = Headed({n: heading.text for n, heading in enumerate(headings)}, [], is_ocr=is_ocr)
    if table.columns_of("amount"):
        lines = _Reader(headings, table).read(_body(strips[end:], strips[start]))
        table.rows.extend(line.cells() for line in lines)
    return table


def without_headings(strips: Sequence[Strip]) -> Headed:
    """A till's lines: words, perhaps after a count, and then an amount. Their sum must be checked."""
    rows = []
    for strip in _body(strips):
        line = joined(strip)
        found = [x for x in shapes.amounts(line) if shapes.has_cents(x[0])]
        if not found or len(line.text) - found[-1].end() > 4:  # a tax code may follow
            continue
        count = _COUNT.match(line.text)
        name = line.part(count.end() if count else 0, found[0].start())
        if sum(map(str.isalpha, name.text)) > 2:
            spans = {1: name, 2: line.part(*found[-1].span())}
            spans |= {0: line.part(*count.span(1))} if count else {}
            rows.append({column: Place.of(span) for column, span in spans.items()})
    return Headed({0: "count", 1: "description", 2: "amount"}, rows)


def _is_headings(strip: Strip) -> bool:
    if len(strip) > _MAX_HEADINGS or any(shapes.has_cents(span.text) for span in strip):
        return False
    concepts = {column_concept(x.tags) for x in _parted(strip) if len(x.words) < 7} & _MAIN
    return len(concepts) > 1 and bool(concepts - {"amount", "unit_price"})


def _parted(strip: Strip) -> Iterator[Span]:
    """Headings that stand close together, such as "Price Amount", each on its own."""
    for span in strip:
        start = 0
        for end in range(1, min(len(span.words), 8)):
            left, right = (Span.of(x, span.page) for x in (span.words[start:end], span.words[end:]))
            whole = Span.of(span.words[start:], span.page)
            is_two = column_concept(left.tags) and column_concept(right.tags)
            is_cut_well = not left.tags & {"with", "without"} and left.tags != {"unit"}
            if (
                is_two
                and is_cut_well
                and not column_concept(whole.tags - {UNKNOWN}, is_strict=True)
            ):
                yield left
                start = end
        yield Span.of(span.words[start:], span.page)


def _stacked(strips: Sequence[Strip], start: int) -> tuple[list[Span], int]:
    """The headings with their other lines, and the number of the first strip after them."""
    headings, end = list(_parted(strips[start])), start + 1
    for number in (start - 1, start + 1, start + 2):
        if not 0 <= number < len(strips) or number > end:
            continue
        strip, rect = strips[number], joined(headings).rect
        is_close = joined(strip).rect.overlap_y(rect) > -0.5 * strip[0].rect.height
        is_known = all(x.tags - {UNKNOWN} or not x.tags for x in strip)
        if not (is_close and is_known) or re.search(r"\d", joined(strip).text):
            continue
        for span in strip:
            n = max(range(len(headings)), key=lambda n: headings[n].rect.overlap_x(span.rect))
            if headings[n].rect.overlap_x(span.rect) <= 0:
                headings.append(span)
            else:
                headings[n] = joined([span, headings[n]] if number < start else [headings[n], span])
        end = max(end, number + 1)
    return sorted(headings, key=lambda span: span.rect.left), end


def _body(strips: Sequence[Strip], headings: Strip = ()) -> Iterator[Strip]:
    """Up to the totals, without what stands between one page's items and the next's."""
    texts = [span.text for span in headings]
    resumed = {x[0].page.number: n for n, x in enumerate(strips) if [y.text for y in x] == texts}
    for number, strip in enumerate(strips):
        page = strip[0].page
        if page is not strips[0][0].page and number <= resumed.get(page.number, -1):
            continue
        concept = _closing(strip)
        goes_on = any(later > page.number for later in resumed)
        if concept and concept != "carried" and not goes_on:
            return
        if not concept:
            yield strip


def _closing(strip: Strip) -> str | None:
    """The kind of total that it gives, if it gives one."""
    for span in strip:
        label = span.part(0, next((x.start() for x in shapes.amounts(span)), None))
        if label.tags == {"total", "quantity"}:
            return "total"
        if label.tags <= DIRECTIONS | {UNKNOWN, "invoice", "credit", "amount"}:
            continue
        meaning = label_meaning(label.tags | {"amount"}, "amount")
        is_sum = meaning and meaning.concept in ("total", "net", "subtotal", "due", "carried")
        if meaning and is_sum and not meaning.is_loose and shapes.amounts(strip[-1]):
            return meaning.concept
    return None


class _Reader:
    def __init__(self, headings: list[Span], table: Headed) -> None:
        self._headings = headings
        self._amount = table.columns_of("amount")[-1]
        self._worded = [n for n, concept in table.concepts.items() if concept not in _FIGURES]
        self._description = next(reversed(table.columns_of("description")), None)

    def read(self, strips: Iterator[Strip]) -> list[_Line]:
        """A strip with an amount is an item. The others go on with its description, or begin it."""
        lines: list[_Line] = []
        waiting: list[Span] = []
        last: Span | None = None  # of the description that may go on
        is_name_first = False
        for strip in strips:
            line = self._placed(strip)
            if self._is_item(line):
                if not lines:
                    is_name_first = bool(waiting) and not self._has_name(line)
                if self._description is not None and is_name_first and not self._has_name(line):
                    line.spans[self._description] = waiting
                lines.append(line)
                waiting, last = [], joined(strip)
            elif self._description is not None and (words := self._notes(strip)):
                text = joined(words)
                if is_name_first or not lines:
                    waiting = (
                        [*waiting[-2:], text] if waiting and _follows(waiting[-1], text) else [text]
                    )
                elif last and _follows(last, text):
                    lines[-1].spans[self._description].append(text)
                    last = text
        return lines

    def _notes(self, strip: Strip) -> list[Span]:
        """Under an item, the description has all the room on the left of the next heading."""
        after = [x for n, x in enumerate(self._headings) if n > (self._description or 0)]
        return [x for x in strip if _is_worded(x) and all(x.rect.left < y.rect.left for y in after)]

    def _is_item(self, line: _Line) -> bool:
        return any(shapes.amounts(span) for span in line.spans[self._amount])

    def _has_name(self, line: _Line) -> bool:
        spans = line.spans[self._description] if self._description is not None else []
        return any(_is_worded(span) for span in spans)

    def _placed(self, strip: Strip) -> _Line:
        line = _Line()
        for span in strip:
            for piece in self._pieces(span):
                line.spans[self._column(piece)].append(piece)
        return line

    def _pieces(self, span: Span) -> list[Span]:
        """Figures that stand close together, or close to words, may be in different columns."""
        words = [Span.of([word], span.page) for word in span.words]
        if not _is_worded(span):
            return (
                words
                if len({self._nearest(x) for x in words}) > 1 and not _is_one(span)
                else [span]
            )
        first = words[0]
        is_count = (
            len(words) > 1 and first.text.isdigit() and self._nearest(first) not in self._worded
        )
        if is_count and self._nearest(first) != self._nearest(rest := joined(words[1:])):
            return [first, rest]
        return [span]

    def _column(self, span: Span) -> int:
        """Words may stand far from their heading, which is often short or in the middle."""
        nearest = self._nearest(span)
        if (
            self._description is None
            or not _is_worded(span)
            or abs(nearest - self._description) > 1
        ):
            return nearest
        heading = self._headings[nearest].rect
        if nearest > self._description:
            return (
                nearest if span.rect.left > heading.left - 2 * heading.height else self._description
            )
        is_code = len(span.words) == 1 and not span.text.isalpha()
        return nearest if is_code and nearest in self._worded else self._description

    def _nearest(self, span: Span) -> int:
        overlaps = [heading.rect.overlap_x(span.rect) for heading in self._headings]
        return overlaps.index(max(overlaps))


def _is_worded(span: Span) -> bool:
    return bool(re.search(r"[^\W\d]{3}", span.text)) and not _is_one(span)


def _is_one(span: Span) -> bool:
    return any(match[0] == span.text for match in shapes.amounts(span))


def _follows(before: Span, after: Span) -> bool:
    gap = after.rect.top - before.rect.bottom
    return after.page is before.page and gap < 0.9 * after.rect.height


def _unwrapped(spans: list[Span]) -> Span:
    whole = joined(spans)
    return Span(re.sub(r"(?<=[^\W\d]-) (?=\w)", "", whole.text), whole.words, whole.page)
