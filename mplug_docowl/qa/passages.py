"""Writes a candidate or a plan out as a short passage, which the reranker reads with a question."""

from collections.abc import Iterable
from functools import lru_cache

from mplug_docowl.llm.text_messages import Passage
from mplug_docowl.qa.candidate import Candidate
from mplug_docowl.qa.grid import Column
from mplug_docowl.qa.plan import Condition, PartialDate, Plan
from mplug_docowl.retrieval.terms import terms

_LABEL_WORDS, _HEADING_WORDS, _TITLE_WORDS, _BESIDE_WORDS = 16, 9, 5, 4
_MAX_EXTRA_TEXTS, _NUM_SAMPLES = 3, 3


@lru_cache(1 << 14)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


class Passages:
    """Of a long context, it keeps the words that have most of one question."""

    def __init__(self, question: str) -> None:
        self._asked = _terms(question)

    def of_candidate(self, x: Candidate) -> Passage:
        title = self._clipped(x.title[:1], _TITLE_WORDS)
        if x.kind == "sentence":
            return _around(" | ".join([*title, ""]), x.text, "")
        is_cell = x.kind in ("cell", "heading")
        over = self._clipped(x.section[:is_cell], _HEADING_WORDS)
        over += self._clipped(
            x.heading[: 3 if is_cell else 1][::-1], _HEADING_WORDS if is_cell else _TITLE_WORDS
        )
        label = self._clipped(x.label[:1], _LABEL_WORDS)
        after = self._clipped(x.beside[: not is_cell], _BESIDE_WORDS)
        missing = set(self._asked).difference(*map(_terms, (*title, *over, *label, x.text)))
        over = self._supplying((*x.label[1:], *x.section, *x.heading, *x.title), missing) + over
        after += self._supplying((y for y in x.beside if y not in after), missing)
        before = " | ".join([*dict.fromkeys(title + over), "".join(f"{y}: " for y in label)])
        return _around(before, x.text, "".join(f" | {y}" for y in after))

    def of_plan(self, plan: Plan, answer: str) -> Passage:
        """Words a plan that does more than point at one candidate."""
        operation = plan.operation.replace("_", " ")
        if plan.conditions:
            title = self._clipped(plan.conditions[0].grid.title[:1], _TITLE_WORDS)
            filters = " and ".join(self._condition(x) for x in plan.conditions if x.column)
            parts = [operation, self._name(plan.measure), filters and f"where {filters}"]
            parts = [" ".join(filter(None, parts)), self._name(plan.output)]
        else:
            names = list(map(self._names, plan.operands))
            title = [x for x in names[0] if len(names) > 1 and all(x in own for own in names)]
            own = (", ".join(x for x in each if x not in title) for each in names)
            listed = (x or y.text[:40] for x, y in zip(own, plan.operands, strict=True))
            parts = [f"{operation} of {' and '.join(listed)}"]
        shown = "".join(self._clipped([answer], _HEADING_WORDS))
        return Passage(f"{' | '.join(filter(None, title + parts))} = {shown}")

    def of_column(self, column: Column, title: tuple[str, ...], others: list[Column]) -> Passage:
        samples = [cell.text for cell in list(column.cells.values())[:_NUM_SAMPLES]]
        before = self._clipped(title[:1], _TITLE_WORDS)
        before += self._supplying(title[1:], set(self._asked).difference(*map(_terms, before)))
        around = ["".join(self._clipped(x.headings[:1] or [x.role], 2)) or "-" for x in others[:7]]
        values = "; ".join(self._clipped(samples, _BESIDE_WORDS))
        name = ", ".join(filter(None, dict.fromkeys((self._name(column), column.role))))
        return Passage(" | ".join([*before, ", ".join(around), f"{name}: {values}"]))

    def _names(self, x: Candidate) -> list[str]:
        if x.neighbours and not x.label:
            return [x.text]
        is_cell = x.kind == "cell"
        over = x.heading[: 3 if is_cell else not x.label]
        names = self._clipped((*x.section[:is_cell], *x.label[:1], *over[::-1]), _HEADING_WORDS)
        return list(dict.fromkeys(names))

    def _name(self, column: Column | None) -> str:
        return ", ".join(self._clipped(column.headings[:2][::-1] if column else (), _HEADING_WORDS))

    def _condition(self, condition: Condition) -> str:
        values = self._clipped(condition.texts[:_NUM_SAMPLES], _TITLE_WORDS)
        for limit in condition.limits:
            parts = limit if isinstance(limit, PartialDate) else (limit,)
            values.append("-".join(map(str, filter(None, parts))) or "0")
        relation = condition.comparison.replace("_", " ")
        return f"{self._name(condition.column)} {relation} {', '.join(values)}".strip()

    def _supplying(self, texts: Iterable[str], missing: set[str]) -> list[str]:
        """Picks the texts that have a `missing` word of the question, which then is not missing."""
        found: list[str] = []
        for text in (text for text in texts if len(found) < _MAX_EXTRA_TEXTS):
            if not missing.isdisjoint(_terms(text)):
                found += self._clipped([text], _HEADING_WORDS)
                missing -= _terms(text)
        return found

    def _clipped(self, texts: Iterable[str], count: int) -> list[str]:
        found = []
        for words in (text.rstrip(": ").split() for text in texts):
            if len(words) > count:
                hits = [not self._asked.isdisjoint(_terms(word)) for word in words]
                start = max(range(len(words) - count + 1), key=lambda n: sum(hits[n : n + count]))
                words = words[start : start + count]
            found += [" ".join(words)] * bool(words)
        return found


def _around(before: str, text: str, after: str) -> Passage:
    return Passage(before + text + after, len(before), len(before) + len(text))
