"""Cutting a picture into square tiles."""

from typing import NamedTuple

from PIL.Image import Image


class Grid(NamedTuple):
    rows: int
    columns: int


def split(image: Image, side: int) -> list[Image]:
    """Row by row. The image's sides are multiples of `side`."""
    return [
        image.crop((left, top, left + side, top + side))
        for top in range(0, image.height, side)
        for left in range(0, image.width, side)
    ]
