"""RapidOCR, set for speed: lines are found on a small copy and read from the full picture."""

import math
from functools import cache

import numpy as np
from PIL import Image
from rapidocr import RapidOCR
from rapidocr.ch_ppocr_det import TextDetector
from rapidocr.ch_ppocr_rec import TextRecInput, TextRecognizer
from rapidocr.utils.process_img import get_rotate_crop_image

from mplug_docowl.documents.page import Line, clamp

_DETECTION_PIXELS = 700_000
_MAX_LENGTH = 8192
_MIN_SCORE = 0.5


@cache
def _stages() -> tuple[TextDetector, TextRecognizer]:
    config = RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.use_cls": False,
            "Det.limit_side_len": 32,  # the picture comes already sized
            # By default each short table cell is padded to 320 pixels, and costs as much.
            "Rec.rec_img_shape": [3, 48, 64],
            "Rec.rec_batch_num": 1,
        }
    ).cfg
    for stage in (config.Det, config.Rec):
        stage.engine_cfg = config.EngineConfig.onnxruntime
        stage.model_root_dir = config.Global.model_root_dir
    config.Rec.font_path = None
    return TextDetector(config.Det), TextRecognizer(config.Rec)


def recognise(image: Image.Image) -> list[Line]:
    detect, transcribe = _stages()
    longer, shorter = max(image.size), min(image.size)
    budget = _DETECTION_PIXELS * max(1, longer / shorter / 3)  # a till roll is several pages
    scale = min(math.sqrt(budget / (longer * shorter)), 1.5, _MAX_LENGTH / longer)
    width, height = (max(32, round(side * scale / 32) * 32) for side in image.size)
    found = detect(_bgr(image.resize((width, height), Image.Resampling.BILINEAR)))
    if found.boxes is None:
        return []
    corners = found.boxes / (width, height)
    pixels = _bgr(image)
    crops = [get_rotate_crop_image(pixels, (c * image.size).astype(np.float32)) for c in corners]
    read = transcribe(TextRecInput(img=crops))
    return [
        Line(text.strip(), clamp([*points.min(0), *points.max(0)]))
        for points, text, score in zip(corners, read.txts or (), read.scores, strict=True)
        if score >= _MIN_SCORE and text.strip()
    ]


def _bgr(image: Image.Image) -> np.ndarray:
    return np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, -1, 3)
