"""RapidOCR, set for speed: lines are found on a small copy and read from the full picture."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from rapidocr.ch_ppocr_det.utils import DBPostProcess
from rapidocr.ch_ppocr_rec.utils import CTCLabelDecode
from rapidocr.utils.process_img import get_rotate_crop_image

from mplug_docowl.documents.ocr import networks
from mplug_docowl.documents.page import Line, clamp
from mplug_docowl.storage import prepared_weights

_DETECTION_PIXELS = 700_000
_MAX_LENGTH = 8192
_LINE_HEIGHT, _MIN_LINE_WIDTH = 48, 64
_MIN_SCORE = 0.5
_MAX_THREADS = 8


def _network_input(bgr: np.ndarray) -> np.ndarray:
    return cv2.dnn.blobFromImage(bgr, 1 / 127.5, mean=(127.5,) * 3)


class Recogniser:
    def __init__(self, cache_dir: Path, is_int8: bool) -> None:
        num_threads = min(os.cpu_count() or 1, _MAX_THREADS)
        self._threads = ThreadPoolExecutor(num_threads)
        self._detect = networks.detector(num_threads)
        self._transcribe = networks.recogniser(prepared_weights(cache_dir) if is_int8 else None)
        self._outline = DBPostProcess(box_thresh=0.5, unclip_ratio=1.6, use_dilation=True)
        characters = self._transcribe.get_modelmeta().custom_metadata_map["character"]
        self._spell = CTCLabelDecode(characters.splitlines())

    def __call__(self, image: Image.Image) -> list[Line]:
        longer, shorter = max(image.size), min(image.size)
        budget = _DETECTION_PIXELS * max(1, longer / shorter / 3)  # a till roll is several pages
        scale = min(math.sqrt(budget / (longer * shorter)), 1.5, _MAX_LENGTH / longer)
        width, height = (max(32, round(side * scale / 32) * 32) for side in image.size)
        pixels = self._threads.submit(_bgr, image)
        small = _bgr(image.resize((width, height), Image.Resampling.BILINEAR))
        (heat,) = self._detect.run(None, {"x": _network_input(small)})
        boxes = [box / (width, height) for box in self._outline(heat, (height, width))[0]]
        boxes.sort(key=lambda corners: -np.ptp(corners[:, 0]))  # so that the threads end together
        lines = self._threads.map(partial(self._read, pixels.result()), boxes)
        return sorted(filter(None, lines), key=lambda line: (line.box[1], line.box[0]))

    def _read(self, pixels: np.ndarray, corners: np.ndarray) -> Line | None:
        crop = get_rotate_crop_image(pixels, (corners * pixels.shape[1::-1]).astype(np.float32))
        width = math.ceil(_LINE_HEIGHT * crop.shape[1] / crop.shape[0])
        x = _network_input(cv2.resize(crop, (width, _LINE_HEIGHT)))
        x = np.pad(x, [(0, 0)] * 3 + [(0, max(_MIN_LINE_WIDTH - width, 0))])
        ((text, score),), _ = self._spell(self._transcribe.run(None, {"x": x})[0])
        if score < _MIN_SCORE or not text.strip():
            return None
        return Line(text.strip(), clamp([*corners.min(0), *corners.max(0)]))


recogniser = cache(Recogniser)


def _bgr(image: Image.Image) -> np.ndarray:
    return np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, -1, 3)
