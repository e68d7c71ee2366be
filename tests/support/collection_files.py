"""Small files for collections, each with a fact that no other has."""

from unittest.mock import patch

from mplug_docowl import DocumentQA
from tests.support import drawing
from tests.support.scripted import ScriptedModel

FIRMS = {"Northwind Traders": "120.00", "Globex Corporation": "86.40", "Café Müller GmbH": "15.75"}
_THANKS = "Thank you for shopping with us"


def bill(firm, total, number=7001):
    """Returns a PDF that has the firm on its first page and the total on its third."""
    return drawing.text_pdf(
        [
            ("Invoice", _THANKS, f"Supplier: {firm}", f"Invoice number: {number}"),
            ("Terms", "Goods remain ours until they have been paid for in full."),
            ("Summary", _THANKS, "Payment method: transfer", f"Total due: {total}"),
        ]
    )


def bills():
    return {
        f"{n}.pdf": bill(firm, total, 7001 + n) for n, (firm, total) in enumerate(FIRMS.items())
    }


def scripted_qa(cache):
    """Returns a `DocumentQA` with real decoders and a model that only guesses."""
    model = ScriptedModel({"yes or no": ("No", 0.999), "": "a guess"}, trust="low")
    with patch("mplug_docowl.tasks.session.create_model", return_value=model):
        return DocumentQA("scripted", cache_dir=cache, ocr="never")


def has_word_on_disk(folder, word):
    """Tells whether any file under `folder` has the word, in upper or lower case."""
    contents = (path.read_bytes().lower() for path in folder.rglob("*") if path.is_file())
    return any(word.lower().encode() in content for content in contents)
