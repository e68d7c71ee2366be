"""Gets the vision model's own answer, and the part of the page that it rests on."""

from dataclasses import replace

from mplug_docowl.answers.search import Finding, search
from mplug_docowl.document.assembly import reasons_with_pages
from mplug_docowl.document.geometry import Rect, union
from mplug_docowl.document.structure import Block, Box, Page
from mplug_docowl.qa import prompts
from mplug_docowl.qa.inquiry import Inquiry
from mplug_docowl.qa.omissions import MIN_UNREAD_SHARE, page_review_reasons, unseen_rows
from mplug_docowl.qa.reply import NOT_THERE, Reply
from mplug_docowl.retrieval.ranking import PageRanking
from mplug_docowl.retrieval.terms import terms

_SHORT_ANSWER_TOKENS = 96
_MIN_FIGURE = 0.05  # Less than this share of a page's content may be only a logo.
_UNCITED = "this is the model's own explanation, and no passage is cited for it"


async def from_pixels(
    inquiry: Inquiry, ranking: PageRanking, question: str, may_stream: bool
) -> tuple[Reply, Finding]:
    finding = await _search(inquiry, ranking, question, may_stream)
    page, evidence = await inquiry.page(finding.page), finding.evidence
    review = reasons_with_pages((page.number, reason) for reason in page_review_reasons(page))
    if inquiry.may_copy and inquiry.request.task != "find":
        review += await unseen_rows(inquiry, finding.page)
        if not evidence and prompts.is_refusal(finding.answer):
            return NOT_THERE.doubted(review), finding
        if box := _pictured(page, question, evidence[0].box if evidence else None):
            evidence = [*evidence, finding.page.evidence(box, "")]
        review += [_UNCITED] * (inquiry.request.task == "explain")
    return Reply(finding.answer, finding.basis, evidence, finding.confidence).doubted(
        review
    ), finding


def has_unread_parts(page: Page) -> bool:
    """Tells whether a page shows things that its text lacks: a chart, a photo or handwriting."""
    is_wordless = not page.rows and page.source != "blank"
    return is_wordless or bool(_figures(page)) or page.unread_share() > MIN_UNREAD_SHARE


async def _search(
    inquiry: Inquiry, ranking: PageRanking, question: str, may_stream: bool
) -> Finding:
    task, max_tokens = inquiry.request.task, inquiry.request.sampling.max_tokens
    profile = inquiry.profile
    if task != "explain":
        max_tokens = max_tokens or _SHORT_ANSWER_TOKENS
    if task == "find" or (task == "explain" and profile.pages_per_prompt == 1):
        ranking = PageRanking(ranking.pages[:1])
    prompt = prompts.prompt(profile, task, question, inquiry.options.exact)
    finding = await search(
        inquiry, ranking, question, prompt, may_stream=may_stream, max_tokens=max_tokens
    )
    if task == "find" and profile.box_format:
        boxes = (
            finding.page.evidence(x, question) for x in profile.box_format.read(finding.answer)
        )
        return replace(finding, match=None, boxes=tuple(boxes))
    return finding


def _figures(page: Page) -> list[Block]:
    least = _MIN_FIGURE * Rect(*page.content).area
    return [x for x in page.blocks if x.kind == "figure" and Rect(*x.box).area > least]


def _pictured(page: Page, question: str, words: Box | None) -> Box | None:
    """Finds the figure that holds the answer's words.

    With no words, it is the figure that the question is about, or else the handwriting, or the
    whole of a page that has no text.
    """
    figures, asked = _figures(page), set(terms(question))
    if words:
        return next((x.box for x in figures if Rect(*x.box).holds(Rect(*words))), None)
    if figures:
        return max(figures, key=lambda x: (len(asked & set(terms(x.text))), Rect(*x.box).area)).box
    if page.unread_share() > MIN_UNREAD_SHARE:
        return union(page.unread)
    return None if page.rows else page.content
