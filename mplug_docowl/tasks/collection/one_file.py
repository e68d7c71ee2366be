"""Answers a question from one file, by asking the likeliest few and keeping the best answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from mplug_docowl.answers import topics
from mplug_docowl.document.structure import Page
from mplug_docowl.protocol import Answer
from mplug_docowl.retrieval.collection.entries import IndexedFile
from mplug_docowl.retrieval.tokens import words_of
from mplug_docowl.tasks.collection.file_ranking import RankedFile
from mplug_docowl.tasks.collection.names import NameMention, find_name_mentions, strip_file_clauses
from mplug_docowl.tasks.collection.subrequests import (
    MAX_TRIED,
    NO_ANSWER,
    Subrequests,
    entries_of,
    join_truncated,
)

_FEW_ROWS = 2
_MIN_RIVAL_SHARE = (
    0.9  # A rival file has at least this fraction of the best file's share of the question.
)
_MIN_RELATIVE_SCORE = (
    0.4  # A file worth trying has at least this fraction of the best file's score.
)
_CONVINCING, _IN_DOUBT = 0.7, 0.5


@dataclass(frozen=True)
class _FileReply:
    choice: RankedFile
    entry: IndexedFile
    answer: Answer


async def ask_best_file(subrequests: Subrequests, texts: Sequence[str]) -> Answer:
    """Returns the best answer that a single file gives.

    `texts` are the earlier questions and answers, and then the question.
    """
    texts, names, choices = await _resolve_follow_up(subrequests, texts)
    if not choices:
        wanted = " and ".join(f'"{name.text}"' for name in names)
        return replace(NO_ANSWER, review=[f"no file has {wanted}"] * bool(names))
    # A file that only mentions the name is not the one meant.
    if any(name.clause for name in names):
        choices = [choice for choice in choices if choice.is_titled] or choices
        subrequests.named = {entry.id for _, entry in await entries_of(choices)}
    best, replies = choices[0], list[_FileReply]()
    for choice, entry in await entries_of(choices[:MAX_TRIED]):
        is_rival = _is_rival(choice, best)
        is_settled = any(x.answer.answer and x.answer.confidence >= _CONVINCING for x in replies)
        if is_rival or (choice.score >= _MIN_RELATIVE_SCORE * best.score and not is_settled):
            answer = await subrequests.ask(
                entry, await _texts_for_file(subrequests, choice, entry, texts, names)
            )
            # Each further file is another chance for a guess.
            if is_rival or (answer.answer and answer.found and answer.confidence >= _CONVINCING):
                replies.append(_FileReply(choice, entry, answer))
    answered = [reply for reply in replies if reply.answer.basis != "none"]
    if not answered:
        reasons = [f"{x.entry.name}: {reason}" for x in replies for reason in x.answer.review]
        return replace(NO_ANSWER, review=reasons)
    kept = max(answered, key=lambda reply: reply.answer.confidence * (reply.choice.score or 1e-9))
    if not (doubts := _doubts(kept, answered)):
        return kept.answer
    confidence = min(kept.answer.confidence, _IN_DOUBT)
    return replace(kept.answer, confidence=confidence, review=kept.answer.review + doubts)


async def _resolve_follow_up(
    subrequests: Subrequests, texts: Sequence[str]
) -> tuple[list[str], list[NameMention], list[RankedFile]]:
    """Resolves a follow-up question against the conversation.

    It returns the texts that still matter, the names in them, and the files that they fit.
    """
    question, names = texts[-1], find_name_mentions(texts[-1])
    last = next((x for x in reversed(texts[:-1:2]) if not topics.is_follow_up(x)), None)
    if not (last and topics.is_follow_up(question)):
        return [question], names, await subrequests.choices(question, names)
    earlier = find_name_mentions(last)
    if same_files := await subrequests.choices(f"{last} {question}", earlier + names):
        return list(texts), earlier + names, same_files
    bare = strip_file_clauses(
        last, earlier
    )  # "And with Globex?" puts the last question to another file.
    return [bare], names, await subrequests.choices(f"{bare} {question}", names) if names else []


async def _texts_for_file(
    subrequests: Subrequests,
    choice: RankedFile,
    entry: IndexedFile,
    texts: list[str],
    names: list[NameMention],
) -> list[str]:
    """Returns the texts to put to one file, without the clauses that pick that file.

    A clause such as "invoice 17" only distracts if it names the file itself. It is kept if it names
    a row of a table, as in a ledger.
    """
    for name, number in zip(names, choice.name_pages, strict=True):
        page = await subrequests.page(entry, number) if name.clause and number else None
        if page and _is_only_a_row(name, page):
            return texts
    return [
        text if n % 2 else strip_file_clauses(text, find_name_mentions(text))
        for n, text in enumerate(texts)
    ]


def _is_only_a_row(name: NameMention, page: Page) -> bool:
    wanted = {word.casefold() for word in name.words}
    holders = [x.table for x in page.blocks if wanted <= set(words_of(x.text.casefold()))]
    return bool(holders) and all(
        table and table.num_heading_rows and table.num_rows > _FEW_ROWS for table in holders
    )


def _is_rival(choice: RankedFile, best: RankedFile) -> bool:
    return choice.share >= _MIN_RIVAL_SHARE * best.share and choice.is_titled >= best.is_titled


def _doubts(kept: _FileReply, answered: list[_FileReply]) -> list[str]:
    doubts = [
        f'the file has the words of "{name}", but apart' for name in kept.choice.scattered_names
    ]
    rivals = [x for x in answered if _is_rival(x.choice, kept.choice)]
    others = [
        f"{x.entry.name} ({x.answer.answer})"
        for x in rivals
        if _answer_words(x.answer) != _answer_words(kept.answer)
        and x.answer.confidence >= _IN_DOUBT
    ]
    if others:
        advice = 'name the one that you mean, or ask "for each file"'
        doubts.append(f"other files give other answers: {join_truncated(others)}; {advice}")
    return doubts


def _answer_words(answer: Answer) -> list[str]:
    return words_of(answer.answer.casefold())
