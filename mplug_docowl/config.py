"""Defines how models are run and documents are read. Each field is also a command-line flag."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

from platformdirs import user_cache_path
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from mplug_docowl.errors import DocOwlError

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
NO_MODEL = "none"  # This name turns a text model off.

_LOCAL_ONLY = ("revision", "backend", "attention", "device", "dtype", "grid", "global_tile")


def locale_problem(name: str) -> str | None:
    """Returns an error message if `name` is not a known locale, and None otherwise."""
    from babel import Locale, UnknownLocaleError

    try:
        Locale.parse(name.replace("-", "_"))
    except (ValueError, UnknownLocaleError):
        return f"there is no locale {name[:35]!r}; give one such as de_DE or en_US"
    return None


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    revision: str | None = Field(default=None, pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")
    """The model's branch, tag or commit on the hub. By default main, or the default model's pin."""
    model_url: str | None = None
    """An OpenAI-compatible server that runs --model. Its key is $DOCOWL_MODEL_API_KEY."""
    model_timeout: PositiveFloat = 180
    """Seconds that such a server may stay silent, as it does while it loads or prefills."""
    backend: Literal["auto", "native", "transformers"] = "auto"
    """Our own code where there is some for the model, and transformers otherwise."""
    attention: Literal["auto", "flex", "sdpa", "eager"] = "auto"
    """The attention kernel."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """auto, cpu, mps, cuda or cuda:N."""
    dtype: Literal["auto", "float32", "float16", "bfloat16"] = "auto"
    """The floating-point type to compute in."""
    exact: bool = False
    """The model alone, as its authors run it: their tiling, no added text, no quantisation."""
    load_8bit: bool | None = None
    """8-bit weights. By default on for OCR, the text models, and Idefics3 on a CPU."""
    ocr: Literal["auto", "always", "never"] = "auto"
    """auto: OCR finds pages and evidence, and joins the prompt of models that gain from it."""
    ocr_language: str | None = Field(
        default=None, pattern=r"^[A-Za-z_-]{2,16}([+,][A-Za-z_-]{2,16})*$"
    )
    """Languages whose script needs Tesseract, by their codes, such as ru or ara+heb."""
    locale: str | None = None
    """Such as de_DE. It settles 1.234 and 01/02/2024 where a document's other values do not."""
    reader_model: str = "ibm-granite/granite-embedding-107m-multilingual"
    """The encoder that our matcher was trained from: its name, a folder with a copy, or none."""
    rerank_model: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    """The cross-encoder that our reranker was trained from: its name, a copy's folder, or none."""
    span_model: str = NO_MODEL
    """A BERT or RoBERTa model to find the answer in English sentences: a name or a folder."""
    grid: Literal["grid_1", "grid_4", "grid_9", "grid_3x3", "grid_12", "grid_20"] | None = None
    """DocOwl's set of tile grids. By default grid_9, and grid_12 for DocOwl2."""
    global_tile: bool | None = None
    """DocOwl 1.5's overview tile. By default on, unless the model's name has "stage1"."""
    skip_paper: bool = True
    """Compute nothing for blank paper, with Idefics3 models on a CPU. Off under --exact."""
    speculate: bool = True
    """Draft the next tokens from the page's text and verify them in one pass."""
    max_batch: PositiveInt = 8
    """How many answers a model writes at once."""
    cache_dir: Path = Field(default_factory=lambda: user_cache_path("docowl"))
    """Where prepared weights, read pages and uploads are kept."""
    memory_cache_mb: NonNegativeInt | None = None
    """Memory for pages' keys and values. By default a long page's, or 1/8 of a GPU's room."""
    disk_cache_mb: NonNegativeInt = 4096
    """Disk for read pages. 0 keeps nothing about a document in the cache."""

    max_pixels: PositiveInt = 210_000_000
    """The most pixels in a picture."""
    max_pages: PositiveInt = 5000
    """The most pages in a file."""
    max_images: PositiveInt = 32
    """The most pictures and files in a request."""
    max_tokens: PositiveInt = 8192
    """The longest answer that may be asked for."""
    max_text_chars: PositiveInt = 1_000_000
    """The most characters in a request's messages, or in its schema."""
    max_schema_depth: PositiveInt = 48
    """How deeply a schema's JSON may nest."""
    max_fields: PositiveInt = 200
    """The most fields to extract at once."""
    stall_timeout: PositiveFloat = 25
    """Seconds without progress after which an engine, a worker or an upload is given up."""
    decode_timeout: PositiveFloat = 60
    """Seconds that decoding one page, or its OCR, may take."""

    @field_validator("dtype", mode="before")
    @classmethod
    def _expand_dtype_alias(cls, name: object) -> object:
        return {"bf16": "bfloat16", "fp16": "float16", "fp32": "float32"}.get(str(name), name)

    @field_validator("model_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        parts = None if url is None else HttpUrl(url)
        if parts and (parts.username or parts.password):
            raise ValueError("put the key in DOCOWL_MODEL_API_KEY, not in the URL")
        return url

    @field_validator("locale")
    @classmethod
    def _check_locale(cls, name: str | None) -> str | None:
        if name and (problem := locale_problem(name)):
            raise ValueError(problem)
        return name

    @model_validator(mode="after")
    def _check_remote(self) -> Self:
        for name in _LOCAL_ONLY if self.model_url else ():
            if getattr(self, name) != Options.model_fields[name].default:
                raise ValueError(f"--{name.replace('_', '-')} cannot be combined with --model-url")
        return self

    @model_validator(mode="after")
    def _check_exact(self) -> Self:
        if self.exact and (self.load_8bit or self.ocr == "always"):
            raise ValueError("--exact cannot be combined with --load-8bit or --ocr always")
        return self

    @model_validator(mode="after")
    def _check_ocr(self) -> Self:
        if self.ocr_language and self.ocr == "never":
            raise ValueError("--ocr-language cannot be combined with --ocr never")
        return self

    @property
    def ocr_languages(self) -> tuple[str, ...]:
        """Returns the OCR language codes as Tesseract names them."""
        if not self.ocr_language:
            return ()
        from langcodes import Language

        def to_alpha3(code: str) -> str:
            with suppress(LookupError, ValueError):
                return Language.get(code).to_alpha3() if re.fullmatch(r"..(-.*)?", code) else code
            return code

        return tuple(map(to_alpha3, re.split("[+,]", self.ocr_language.lower())))

    @property
    def text_models(self) -> list[str]:
        """Returns the names of the text models that these options allow."""
        names = [] if self.exact else [self.reader_model, self.rerank_model, self.span_model]
        return [name for name in names if name != NO_MODEL]

    @property
    def helpers_use_int8(self) -> bool:
        """Returns whether OCR and the text models use 8-bit weights."""
        return self.load_8bit is not False and not self.exact

    def check_limit(self, setting: str, count: int, what: str) -> None:
        """Raises `limit_exceeded` if `count` is above the option named `setting`."""
        if count > (limit := getattr(self, setting)):
            flag = "--" + setting.replace("_", "-")
            message = f"the request has {count:,} {what}; the limit is {limit:,} ({flag})"
            raise DocOwlError("limit_exceeded", message)

    @property
    def options(self) -> "Options":
        """Returns a copy with only the fields of `Options`, without those that a subclass adds."""
        return Options.model_construct(**self.model_dump(include=set(Options.model_fields)))
