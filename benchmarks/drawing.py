"""Draws made-up documents. Run it to write the package's examples again."""

import io
import secrets
from collections.abc import Sequence
from pathlib import Path

import pypdfium2
from PIL import Image
from reportlab.lib.pagesizes import letter
from reportlab.pdfgen.canvas import Canvas

import mplug_docowl

EXAMPLES = Path(mplug_docowl.__file__).with_name("examples")

_HANDBOOK = [
    ("K-200 Kettle Handbook", "Setting up, using and caring for your kettle", "Edition 3"),
    ("Safety", "Never fill above the MAX line.", "Keep the base dry, and unplug it for cleaning."),
    ("Specifications", "Capacity: 1.7 litres", "Power: 2200 W", "Cord length: 75 cm"),
    ("Descaling", "Descale every 6 weeks in hard water.", "Use 30 g of citric acid."),
    ("Warranty", "The warranty lasts 24 months from the date of purchase.", "Keep your receipt."),
    ("Spare parts", "Limescale filter: part F-118", "Lid: part L-204"),
]


def text_pdf(pages: Sequence[Sequence[str]], first_numbered: int | None = None) -> bytes:
    """Each page is a heading and lines. Printed numbers start, at 1, on page `first_numbered`."""
    file = io.BytesIO()
    canvas = Canvas(file, letter, invariant=True)
    for position, (heading, *lines) in enumerate(pages, 1):
        canvas.setFont("Helvetica-Bold", 22)
        canvas.drawString(72, 710, heading)
        canvas.setFont("Helvetica", 12)
        for row, line in enumerate(lines):
            canvas.drawString(72, 670 - 19 * row, line)
        if first_numbered and position >= first_numbered:
            canvas.drawCentredString(306, 40, str(position - first_numbered + 1))
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def picture(pdf: bytes, dpi: int = 110) -> Image.Image:
    image: Image.Image = pypdfium2.PdfDocument(pdf)[0].render(scale=dpi / 72).to_pil()
    return image.convert("RGB")


def salted(path: Path) -> bytes:
    """The same picture in a file that no cache has seen."""
    return path.read_bytes() + secrets.token_bytes(8)


def invoice() -> bytes:
    file = io.BytesIO()
    canvas = Canvas(file, (612, 560), invariant=True)

    def row(y: int, font: str, left: str, *amounts: str) -> None:
        canvas.setFont(font, 13)
        canvas.drawString(60, y, left)
        for x, amount in zip((552, 450, 360), reversed(amounts), strict=False):
            canvas.drawRightString(x, y, amount)

    canvas.setFont("Helvetica-Bold", 24)
    canvas.drawString(60, 490, "Example Paper Supply")
    row(450, "Helvetica", "Invoice number: 70315")
    row(428, "Helvetica", "Date: 14 March 2026")
    row(406, "Helvetica", "Bill to: Sample Print Shop")
    row(345, "Helvetica-Bold", "Item", "Quantity", "Price", "Amount")
    row(315, "Helvetica", "Copy paper, A4", "40", "$6.20", "$248.00")
    row(291, "Helvetica", "Envelopes, C5", "12", "$9.50", "$114.00")
    row(267, "Helvetica", "Toner, black", "3", "$74.00", "$222.00")
    row(225, "Helvetica", "Subtotal", "$584.00")
    row(201, "Helvetica", "Tax", "$46.72")
    row(173, "Helvetica-Bold", "Total due", "$630.72")
    row(90, "Helvetica", "Payment is due within 30 days.")
    canvas.lines([(60, 336, 552, 336), (60, 250, 552, 250)])
    canvas.save()
    return file.getvalue()


def chart() -> bytes:
    file = io.BytesIO()
    canvas = Canvas(file, (480, 340), invariant=True)
    canvas.setFont("Helvetica-Bold", 18)
    canvas.drawCentredString(240, 300, "Orders by quarter, 2026")
    canvas.setFont("Helvetica", 14)
    for index, orders in enumerate((120, 165, 210, 140)):
        x = 60 + 95 * index
        canvas.setFillColor("steelblue")
        canvas.rect(x, 50, 70, orders, stroke=0, fill=1)
        canvas.setFillColor("black")
        canvas.drawCentredString(x + 35, 56 + orders, str(orders))
        canvas.drawCentredString(x + 35, 30, f"Q{index + 1}")
    canvas.save()
    return file.getvalue()


def main() -> None:
    picture(invoice()).convert("L").save(EXAMPLES / "invoice.png", optimize=True)
    picture(chart()).save(EXAMPLES / "chart.png", optimize=True)
    (EXAMPLES / "handbook.pdf").write_bytes(text_pdf(_HANDBOOK, first_numbered=2))


if __name__ == "__main__":
    main()
