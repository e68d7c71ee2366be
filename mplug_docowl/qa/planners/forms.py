"""Lists the forms of plan that the network scores. Each has four slots, which take nodes."""

from enum import IntEnum
from typing import NamedTuple

from mplug_docowl.qa.plan import Operation


class Slot(IntEnum):
    """What a slot takes. A node may fit several."""

    EMPTY = 0
    VALUE = 1
    TEXT = 2
    NUMBER = 3
    DAY = 4
    NARROWING = 5  # This is a second condition, or none.
    CONDITION = 6
    MEASURE = 7
    OUTPUT = 8
    NAME = 9


class Form(NamedTuple):
    operation: Operation
    slots: tuple[Slot, ...]
    is_unordered: bool = False  # Its operands are always taken in the order of their nodes.


class Proposal(NamedTuple):
    """A plan as the network gives it: a form, the node in each slot, and its probability."""

    form: int
    nodes: tuple[int, ...]
    probability: float


NUM_SLOTS = 4


def _over_values(operation: Operation, slot: Slot, count: int, is_unordered: bool = False) -> Form:
    return Form(operation, (slot,) * count + (Slot.EMPTY,) * (NUM_SLOTS - count), is_unordered)


def _over_rows(operation: Operation, has_measure: bool, has_output: bool) -> Form:
    columns = Slot(Slot.MEASURE * has_measure), Slot(Slot.OUTPUT * has_output)
    return Form(operation, (Slot.NARROWING, Slot.CONDITION, *columns))


FORMS = (
    _over_values("none", Slot.EMPTY, 0),
    _over_values("select", Slot.VALUE, 1),
    _over_values("phrase", Slot.TEXT, 1),
    _over_values("verify", Slot.VALUE, 1),
    _over_values("join", Slot.VALUE, 2, True),
    _over_values("join", Slot.VALUE, 3, True),
    _over_values("sum", Slot.NUMBER, 2, True),
    _over_values("sum", Slot.NUMBER, 3, True),
    _over_values("sum", Slot.NUMBER, 4, True),
    _over_values("mean", Slot.NUMBER, 2, True),
    _over_values("mean", Slot.NUMBER, 3, True),
    _over_values("product", Slot.NUMBER, 2, True),
    _over_values("larger", Slot.NUMBER, 2, True),
    _over_values("smaller", Slot.NUMBER, 2, True),
    _over_values("difference", Slot.NUMBER, 2),
    _over_values("ratio", Slot.NUMBER, 2),
    _over_values("share", Slot.NUMBER, 2),
    _over_values("change", Slot.NUMBER, 2),
    _over_values("exceeds", Slot.NUMBER, 2),
    _over_values("days", Slot.DAY, 2),
    _over_rows("count", False, False),
    _over_rows("total", True, False),
    _over_rows("average", True, False),
    _over_rows("median", True, False),
    _over_rows("range", True, False),
    _over_rows("highest", True, True),
    _over_rows("lowest", True, True),
    _over_rows("second_highest", True, True),
    _over_rows("second_lowest", True, True),
    _over_rows("top_group", True, True),
    _over_rows("distinct", False, True),
    _over_rows("commonest", False, True),
    _over_rows("first", False, True),
    _over_rows("last", False, True),
    _over_rows("next", False, True),
    _over_rows("previous", False, True),
    _over_rows("list", False, True),
    _over_values("after", Slot.NAME, 1),
    _over_values("before", Slot.NAME, 1),
    _over_values("next_section", Slot.NAME, 1),
    _over_values("section", Slot.NAME, 1),
)
