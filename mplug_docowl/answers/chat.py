"""A free conversation about any number of files, and reading a file ahead of its questions."""

from mplug_docowl.answers.reader import Reader
from mplug_docowl.protocol import Done, Turn, Usage

_PAGES_PER_FILE = {"docowl1.5": 1, "docowl2": 4}
_DEFAULT_PAGES_PER_FILE = 3


async def chat(reader: Reader) -> Done:
    """A short file is shown whole; of a longer one, the pages that best match the last question."""
    request = reader.request
    asked = (turn.text for turn in reversed(request.turns) if turn.role in ("user", "raw"))
    question = next(asked, "")
    limit = _PAGES_PER_FILE.get(reader.traits.family, _DEFAULT_PAGES_PER_FILE)
    pages = {file: reader.selected_pages(file) for file in request.files}
    for file, numbers in pages.items():
        if len(numbers) > limit:
            ranking = await reader.rank(file, question)
            pages[file] = sorted(ranking.pages[: min(ranking.num_named or limit, limit)])
    done, _ = await reader.generate(
        request.turns, pages, question, stream=True, schema=request.schema
    )
    return done


async def prepare(reader: Reader) -> Done:
    """Does what any question will need: indexes a long file, or reads a single page."""
    file = reader.request.files[0]
    numbers = (await reader.rank(file, "")).pages
    if len(numbers) == 1 and reader.traits.family != "transformers":
        await reader.generate([Turn("user", (file, ""))], {file: numbers}, "", max_tokens=0)
    return Done("", "stop", Usage())
