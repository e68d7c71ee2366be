"""Any other image-text-to-text model, run by transformers, one request at a time."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from jinja2 import TemplateError
from torch import Tensor

from mplug_docowl.engine.job import Job
from mplug_docowl.engine.loading import check_fits
from mplug_docowl.engine.messages import EngineOptions, Message, Picture, Traits
from mplug_docowl.engine.standins import stand_in_for_broken_imports
from mplug_docowl.errors import DocOwlError, describe
from mplug_docowl.models.checkpoint import Checkpoint
from mplug_docowl.models.llama import Runtime
from mplug_docowl.models.vocabulary import Vocabulary, end_ids
from mplug_docowl.protocol import Progress
from mplug_docowl.runtime.memory import is_out_of_memory

_IMPLEMENTATIONS = {"flex": "flex_attention", "sdpa": "sdpa", "eager": "eager"}
_JOINER = "\u2060"  # invisible; inside a control token's name, it makes that plain text


class _Over(Exception):
    """Leaves `generate` from inside."""


class TransformersRunner:
    def __init__(
        self,
        checkpoint: Checkpoint,
        options: EngineOptions,
        runtime: Runtime,
        on_fallback: Callable[[str], None],
    ) -> None:
        if options.load_8bit:
            raise DocOwlError("model_load_failed", "--load-8bit needs a natively supported model")
        self._runtime, self._on_fallback = runtime, on_fallback
        self._precision = precision = runtime.precision
        num_parameters = sum(shape.numel() for _, shape in checkpoint.index.values())
        check_fits(
            options, precision.device, num_parameters * precision.dtype.itemsize, "free some"
        )
        stand_in_for_broken_imports()
        self._load(checkpoint)
        text = self._model.config.get_text_config()
        ends = end_ids(self._model.generation_config.to_dict(), text.to_dict())
        self.traits = Traits("transformers", getattr(text, "max_position_embeddings", 4096))

        from llguidance.hf import from_tokenizer

        tokenizer = self._processor.tokenizer
        size = max(text.vocab_size, len(tokenizer))
        self.vocabulary = Vocabulary(
            ends, lambda: from_tokenizer(tokenizer, size, ends[0], slices=[])
        )
        added = tokenizer.added_tokens_decoder.values()
        self._controls = [token.content for token in added if token.special]
        self._queue: deque[tuple[Job, Any]] = deque()
        self._running: Job | None = None

    def _load(self, checkpoint: Checkpoint) -> None:
        import transformers

        transformers.logging.disable_progress_bar()
        auto: Any = transformers
        source = {"local_files_only": True, "trust_remote_code": False}
        self._processor = auto.AutoProcessor.from_pretrained(checkpoint.folder, **source)
        model, report = auto.AutoModelForImageTextToText.from_pretrained(
            checkpoint.folder,
            dtype=self._precision.dtype,
            attn_implementation="eager",
            output_loading_info=True,
            **source,
        )
        if missing := sorted(report["missing_keys"]):
            raise DocOwlError("model_load_failed", f"missing tensors: {', '.join(missing[:8])}")
        self._model = model.to(self._precision.device)
        try:
            model.set_attn_implementation(_IMPLEMENTATIONS[self._runtime.attention.name])
        except ValueError as error:
            self._use_eager(error)
        for layers in model.modules():
            for layer in layers if isinstance(layers, torch.nn.ModuleList) else ():
                layer.register_forward_pre_hook(self._before_layer)

    def _use_eager(self, error: Exception) -> None:
        attention = self._runtime.attention
        self._on_fallback(f"{attention.name} attention failed ({describe(error)}); using eager")
        attention.name = "eager"
        self._model.set_attn_implementation("eager")

    def _before_layer(self, *_: object) -> None:
        self._runtime.pulse()
        if self._running and self._running.is_over:
            raise _Over

    @property
    def has_work(self) -> bool:
        return bool(self._queue)

    def add(self, job: Job) -> None:
        pictures = job.generation.pictures
        if any(picture.max_tiles is not None for picture in pictures):
            raise DocOwlError(
                "unsupported_option", "`detail: low` needs a natively supported model"
            )
        job.ask_for_pixels({picture.key for picture in pictures})
        if job.awaited:
            return
        try:
            inputs = self._inputs(job)
        except (ValueError, TemplateError) as error:
            raise DocOwlError(
                "invalid_request", f"the model's processor refused: {error}"
            ) from None
        job.images.clear()
        job.begin(inputs["input_ids"].shape[1], self.traits.context_length)
        if not job.is_over:
            job.send(Progress("generating"))
            self._queue.append((job, inputs))

    def _inputs(self, job: Job) -> Any:
        messages = job.generation.messages
        if messages[0].role == "raw":
            marker = self._processor.image_token
            text = "".join(p if isinstance(p, str) else marker for p in messages[0].parts)
        else:
            chat = [{"role": m.role, "content": self._content(m)} for m in messages]
            text = self._processor.apply_chat_template(chat, add_generation_prompt=True)
        images = [job.images[picture.key] for picture in job.generation.pictures]
        has_start = text.startswith(self._processor.tokenizer.bos_token or "\0")
        return self._processor(
            text=[text],
            images=[images] if images else None,
            add_special_tokens=not has_start,
            return_tensors="pt",
        )

    def _content(self, message: Message) -> list[dict[str, str]]:
        content = []
        for part in message.parts:
            if isinstance(part, Picture):
                content.append({"type": "image"})
            if text := part if isinstance(part, str) else part.text:
                for name in self._controls:
                    text = text.replace(name, name[0] + _JOINER + name[1:])
                content.append({"type": "text", "text": text})
        return content

    def step(self) -> None:
        if not self._queue:
            return
        job, inputs = self._queue[0]
        self._running = job
        try:
            self._generate(job, inputs.to(self._precision.device, self._precision.dtype))
        except _Over:
            pass
        except DocOwlError as error:
            job.fail(error)
        except Exception as error:
            if is_out_of_memory(error):
                job.fail(
                    DocOwlError("out_of_memory", "there is not enough memory for this request")
                )
            elif self._runtime.attention.name == "eager":
                raise
            else:
                self._use_eager(error)
                return
        self._queue.popleft()

    def _generate(self, job: Job, inputs: Any) -> None:
        """transformers computes the logits. Every choice is the job's, replayed ones included."""
        from transformers import GenerationConfig

        start = inputs["input_ids"].shape[1]

        def choose(ids: Tensor, logits: Tensor) -> Tensor:
            position = ids.shape[1] - start
            is_replayed = position < len(job.output)
            token_id = job.output[position] if is_replayed else job.choose(logits[0])
            if job.is_over:
                raise _Over
            return torch.full_like(logits, -torch.inf).index_fill_(1, ids.new_tensor([token_id]), 0)

        self._model.generation_config = GenerationConfig(
            max_new_tokens=job.max_tokens + 1, do_sample=False, pad_token_id=0, use_cache=True
        )
        self._model.generate(**inputs, logits_processor=[choose])

    def close(self) -> None:
        self._queue.clear()
