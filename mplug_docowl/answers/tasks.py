"""The words that ask each model for each task, and DocOwl's box format."""

import re

from mplug_docowl.documents.page import clamp
from mplug_docowl.protocol import Box, Task

_DOCOWL: dict[Task, str] = {
    "answer": "{question}",
    "explain": "{question} Answer the question with detailed explanation.",
    "text": "Recognize text in the image.",
    "markdown": "Convert the picture to Markdown syntax.",
    "find": "Predict the bounding box of the text <ocr> {question} </ocr>",
    "region": "Identify the text within the bounding box <bbox>{box}</bbox>",
}
_OTHERS: dict[Task, str] = {
    "answer": "{question} Give a very brief answer.",
    "explain": "{question} Explain your answer.",
    "text": "Transcribe all the text in this image.",
    "markdown": "Convert the table or chart in this image to a Markdown table.",
    "region": "Transcribe all the text in this image.",
}
NEEDS_QUESTION: tuple[Task, ...] = ("answer", "explain", "find")

_BOX_SCALE = 999
_BOX = re.compile(r"<bbox>" + r"\s*,".join([r"\s*(-?\d{1,9})"] * 4))


def prompt(task: Task, question: str, region: Box | None, is_docowl: bool, exact: bool) -> str:
    if task == "answer" and exact:
        return question
    box = ",".join(str(round(edge * _BOX_SCALE)) for edge in region or ())
    return (_DOCOWL if is_docowl else _OTHERS)[task].format(question=question, box=box)


def boxes_in(text: str) -> list[Box]:
    corners = (clamp([int(edge) / _BOX_SCALE for edge in found]) for found in _BOX.findall(text))
    return [(min(a, c), min(b, d), max(a, c), max(b, d)) for a, b, c, d in corners]
