"""Lines as rows, in reading order."""

from collections.abc import Iterable

from mplug_docowl.documents.page import Line, Row


def _follows(line: Line, before: Line) -> bool:
    is_level = abs(line.middle - before.middle) < 0.55 * min(line.height, before.height)
    return is_level and line.box[0] > (before.box[0] + before.box[2]) / 2


def rows_by_position(lines: Iterable[Line]) -> tuple[Row, ...]:
    """Each line joins its nearest left neighbour, so a row may follow a skewed scan."""
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: line.box[0]):
        if fitting := [row for row in rows if _follows(line, row[-1])]:
            min(fitting, key=lambda row: abs(row[-1].middle - line.middle)).append(line)
        else:
            rows.append([line])
    return tuple(map(tuple, sorted(rows, key=lambda row: row[0].middle)))


def rows_as_written(lines: Iterable[Line]) -> tuple[Row, ...]:
    """Keeps the author's order, in which columns of prose come one after the other."""
    rows: list[list[Line]] = []
    for line in lines:
        if rows and _follows(line, rows[-1][-1]):
            rows[-1].append(line)
        else:
            rows.append([line])
    return tuple(map(tuple, rows))


def with_recognised(rows: tuple[Row, ...], recognised: list[Line]) -> tuple[Row, ...]:
    """The text layer, then what only OCR saw."""
    known = [line for row in rows for line in row]

    def is_known(line: Line) -> bool:
        left, top, right, bottom = line.box
        covered = sum(
            max(0, min(right, other.box[2]) - max(left, other.box[0]))
            for other in known
            if top < other.middle < bottom
        )
        return covered > 0.4 * (right - left)

    return rows + rows_by_position(line for line in recognised if not is_known(line))
