"""What each task needs, and the words that ask a model for it."""

from mplug_docowl.generation import ModelProfile
from mplug_docowl.protocol import Box, Task

NEEDS_QUESTION: tuple[Task, ...] = ("answer", "explain", "find")
MAX_PAGES_RANKED = 20


def prompt(
    profile: ModelProfile, task: Task, question: str, exact: bool, region: Box | None = None
) -> str:
    if task == "answer" and exact:
        return question
    box = profile.box_format.write(region) if profile.box_format and region else ""
    return profile.prompts[task].format(question=question, box=box)
