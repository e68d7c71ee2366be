"""Loads any other image-text-to-text model with transformers' code and its own processor."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from jinja2 import TemplateError
from PIL import Image

from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.llm.base import BY_AREA, Generation, Message, ModelProfile, Picture, Tiling
from mplug_docowl.llm.engine_options import EngineOptions
from mplug_docowl.modeling.checkpoint import Checkpoint
from mplug_docowl.modeling.family import trust_by_width
from mplug_docowl.modeling.import_stubs import load_processor, stand_in_for_broken_imports
from mplug_docowl.modeling.llama import Runtime
from mplug_docowl.modeling.loader import check_fits
from mplug_docowl.modeling.vocabulary import Vocabulary, end_ids

_IMPLEMENTATIONS = {"flex": "flex_attention", "sdpa": "sdpa", "eager": "eager"}
_JOINER = "\u2060"  # This invisible character turns a control token's name into plain text.
_FIXED_SIZE = Tiling(BY_AREA.side, {"auto": None})


class TransformersFamily:
    def __init__(
        self,
        checkpoint: Checkpoint,
        options: EngineOptions,
        runtime: Runtime,
        on_fallback: Callable[[str], None],
    ) -> None:
        if options.load_8bit:
            raise DocOwlError("model_load_failed", "--load-8bit needs a natively supported model")
        self.runtime, self._on_fallback = runtime, on_fallback
        precision = runtime.precision
        num_parameters = sum(shape.numel() for _, shape in checkpoint.index.values())
        check_fits(
            options, precision.device, num_parameters * precision.dtype.itemsize, "free some"
        )
        stand_in_for_broken_imports()
        self._load(checkpoint)
        text = self.model.config.get_text_config()
        self.context_length: int = getattr(text, "max_position_embeddings", 4096)
        self.image_token_id: int | None = getattr(self.model.config, "image_token_id", None)
        self.profile = ModelProfile(
            "transformers",
            BY_AREA if self._follows_size() else _FIXED_SIZE,
            trust=trust_by_width(getattr(text, "hidden_size", 0)),
            caches_pictures=self._can_rewind_cache(),
        )

        from llguidance.hf import from_tokenizer

        tokenizer = self._processor.tokenizer
        ends = end_ids(self.model.generation_config.to_dict(), text.to_dict())
        size = max(text.vocab_size, len(tokenizer))
        self.vocabulary = Vocabulary(
            ends, lambda: from_tokenizer(tokenizer, size, ends[0], slices=[])
        )
        added = tokenizer.added_tokens_decoder.values()
        self._controls = [token.content for token in added if token.special]

    def inputs(self, prompt: Generation, images: Mapping[str, Image.Image]) -> dict[str, Any]:
        """Returns the model's keyword arguments, on its device."""
        shrink, precision = self.profile.tiling.shrink, self.runtime.precision
        pixels = [shrink(images[picture.key], picture.max_tiles) for picture in prompt.pictures]
        try:
            text = self._text(prompt.messages)
            inputs = self._processor(
                text=[text],
                images=[pixels] if pixels else None,
                add_special_tokens=not text.startswith(self._processor.tokenizer.bos_token or "\0"),
                return_tensors="pt",
            )
        except (ValueError, TemplateError) as error:
            message = f"the model's processor refused: {error}"
            raise DocOwlError("invalid_request", message) from None
        return dict(inputs.to(precision.device, precision.dtype))

    def use_eager(self, error: Exception) -> None:
        attention = self.runtime.attention
        self._on_fallback(f"{attention.name} attention failed ({describe(error)}); using eager")
        attention.name = "eager"
        self.model.set_attn_implementation("eager")

    def _load(self, checkpoint: Checkpoint) -> None:
        import transformers

        transformers.logging.disable_progress_bar()
        auto: Any = transformers
        source = {"local_files_only": True, "trust_remote_code": False}
        self._processor = load_processor(checkpoint.folder, **source)
        model, report = auto.AutoModelForImageTextToText.from_pretrained(
            checkpoint.folder,
            dtype=self.runtime.precision.dtype,
            attn_implementation="eager",
            output_loading_info=True,
            **source,
        )
        if missing := sorted(report["missing_keys"]):
            raise DocOwlError("model_load_failed", f"missing tensors: {', '.join(missing[:8])}")
        self.model = model.to(self.runtime.precision.device)
        try:
            model.set_attn_implementation(_IMPLEMENTATIONS[self.runtime.attention.name])
        except ValueError as error:
            self.use_eager(error)

    def _follows_size(self) -> bool:
        """Returns whether a larger picture gives the model more input.

        Many processors scale every picture to one size, so a smaller one would only be blurred.
        """
        small, large = (
            self._processor.image_processor([Image.new("RGB", (side, side))], return_tensors="pt")
            for side in (BY_AREA.side, 2 * BY_AREA.side)
        )
        return bool(_num_values(small) < _num_values(large))

    def _can_rewind_cache(self) -> bool:
        """Returns whether the model's KV cache can be cropped to a prefix.

        Sliding windows, recurrent layers and cross-attention keep no plain list of positions.
        """
        from transformers.cache_utils import DynamicCache, DynamicLayer

        config = self.model.config
        crosses = getattr(config.get_text_config(), "cross_attention_layers", None)
        if config.is_encoder_decoder or crosses or self.image_token_id is None:
            return False
        return all(type(layer) is DynamicLayer for layer in DynamicCache(config=config).layers)

    def _text(self, messages: tuple[Message, ...]) -> str:
        if messages[0].role == "raw":
            marker = self._processor.image_token
            return "".join(p if isinstance(p, str) else marker for p in messages[0].parts)
        chat = [{"role": m.role, "content": list(self._content(m))} for m in messages]
        return str(self._processor.apply_chat_template(chat, add_generation_prompt=True))

    def _content(self, message: Message) -> Iterator[dict[str, str]]:
        for part in message.parts:
            if isinstance(part, Picture):
                yield {"type": "image"}
            if text := part if isinstance(part, str) else part.text:
                for name in self._controls:
                    text = text.replace(name, name[0] + _JOINER + name[1:])
                yield {"type": "text", "text": text}


def _num_values(features: Mapping[str, Any]) -> int:
    return sum(value.numel() for value in features.values() if hasattr(value, "numel"))
