"""The one Llama decoder. It takes embeddings, so it knows nothing about pictures."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from mplug_docowl.errors import DocOwlError
from mplug_docowl.models.kv import KVCache
from mplug_docowl.models.weights import Layer, Precision, Weights
from mplug_docowl.runtime.attention import Attention

Attend = Callable[[int, Tensor, Tensor], Tensor]
"""Given a layer, queries [heads, T, d] and keys and values [2, kv_heads, T, d], stores the
latter and returns the attention's output, [heads, T, d]."""


@dataclass(frozen=True)
class Runtime:
    """What a model runs with. `pulse` is called at every layer, to show that it is alive."""

    precision: Precision
    attention: Attention
    pulse: Callable[[], None]


def from_config(cls: Any, config: dict[str, Any]) -> Any:
    """A dataclass whose fields are named after a config's keys; other keys are ignored."""
    return cls(**{f.name: config[f.name] for f in fields(cls) if config.get(f.name) is not None})


@dataclass(frozen=True)
class LlamaConfig:
    vocab_size: int = 32000
    hidden_size: int = 4096
    intermediate_size: int = 11008
    num_hidden_layers: int = 32
    num_attention_heads: int = 32
    num_key_value_heads: int = 32
    head_dim: int = 128
    rms_norm_eps: float = 1e-6
    rope_theta: float = 10000.0
    max_position_embeddings: int = 2048

    @property
    def q_width(self) -> int:
        return self.num_attention_heads * self.head_dim

    @property
    def kv_width(self) -> int:
        return self.num_key_value_heads * self.head_dim

    @staticmethod
    def unsupported(config: dict[str, Any]) -> list[str]:
        """The settings in a config that this decoder does not implement."""
        rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
        found = {
            "rope scaling": rope.get("rope_type", rope.get("type", "default")) != "default",
            "hidden_act": config.get("hidden_act", "silu") != "silu",
            "attention_bias": config.get("attention_bias"),
            "mlp_bias": config.get("mlp_bias"),
        }
        return [name for name, is_found in found.items() if is_found]

    @classmethod
    def read(cls, config: dict[str, Any]) -> Self:
        if names := cls.unsupported(config):
            raise DocOwlError("model_load_failed", f"unsupported setting: {', '.join(names)}")
        heads = config.get("num_attention_heads", cls.num_attention_heads)
        derived = {
            "num_key_value_heads": config.get("num_key_value_heads") or heads,
            "head_dim": config.get("head_dim") or config.get("hidden_size", 4096) // heads,
        }
        result: Self = from_config(cls, config | (config.get("rope_parameters") or {}) | derived)
        return result


def _rms_norm(weights: Weights, name: str, config: LlamaConfig) -> Layer:
    gain = weights.tensor(f"{name}.weight", config.hidden_size)
    return lambda x: torch.rms_norm(x, gain.shape, gain, config.rms_norm_eps)


def _by_branch(layers: Sequence[Layer], x: Tensor, is_image: Tensor | None) -> Tensor:
    """Applies the first layer to text rows and the second to image rows."""
    if is_image is None:
        return layers[0](x)
    image = layers[1](x[is_image])
    out = image.new_empty(len(x), image.shape[1])
    out[is_image] = image
    if len(image) < len(x):
        out[~is_image] = layers[0](x[~is_image])
    return out


def _feed_forward(weights: Weights, name: str, config: LlamaConfig) -> Layer:
    width, inner = config.hidden_size, config.intermediate_size
    gate_up = weights.linear({f"{name}.mlp.{p}_proj": inner for p in ("gate", "up")}, width)
    down = weights.linear({f"{name}.mlp.down_proj": width}, inner)

    def apply(x: Tensor) -> Tensor:
        gate, up = gate_up(x).chunk(2, 1)
        return down(F.silu(gate).mul_(up))

    return apply


class Block:
    """A layer's work `before` attention, which gives [T, q + k + v], and `after` it."""

    def __init__(self, config: LlamaConfig, weights: Weights, name: str) -> None:
        width, q_width, kv_width = config.hidden_size, config.q_width, config.kv_width
        first_norm = _rms_norm(weights, f"{name}.input_layernorm", config)
        second_norm = _rms_norm(weights, f"{name}.post_attention_layernorm", config)
        widths = {"q": q_width, "k": kv_width, "v": kv_width}
        qkv = weights.linear({f"{name}.self_attn.{p}_proj": n for p, n in widths.items()}, width)
        out = weights.linear({f"{name}.self_attn.o_proj": width}, q_width)
        feed_forward = _feed_forward(weights, name, config)

        def after(x: Tensor, attended: Tensor) -> Tensor:
            x = out(attended).add_(x)
            return feed_forward(second_norm(x)).add_(x)

        self._before = weights.fuse(lambda x: qkv(first_norm(x)), width)
        self._after = weights.fuse(after, width, q_width)

    def before(self, x: Tensor, is_image: Tensor | None) -> Tensor:
        return self._before(x)

    def after(self, x: Tensor, attended: Tensor, is_image: Tensor | None) -> Tensor:
        return self._after(x, attended)


class TwoBranchBlock:
    """DocOwl's layer, in which image positions have their own norms, keys and values."""

    def __init__(self, config: LlamaConfig, weights: Weights, name: str) -> None:
        width, attention = config.hidden_size, f"{name}.self_attn"
        self._first_norms, self._second_norms = (
            [_rms_norm(weights, f"{name}.{norm}.multiway.{b}", config) for b in (0, 1)]
            for norm in ("input_layernorm", "post_attention_layernorm")
        )

        def linear(outputs: dict[str, int], num_inputs: int) -> Layer:
            return weights.fuse(weights.linear(outputs, num_inputs), num_inputs)

        self._q = linear({f"{attention}.q_proj": config.q_width}, width)
        self._kv = [
            linear({f"{attention}.{p}_proj.multiway.{b}": config.kv_width for p in "kv"}, width)
            for b in (0, 1)
        ]
        self._out = linear({f"{attention}.o_proj": width}, config.q_width)
        self._feed_forward = weights.fuse(_feed_forward(weights, name, config), width)

    def before(self, x: Tensor, is_image: Tensor | None) -> Tensor:
        u = _by_branch(self._first_norms, x, is_image)
        return torch.cat([self._q(u), _by_branch(self._kv, u, is_image)], 1)

    def after(self, x: Tensor, attended: Tensor, is_image: Tensor | None) -> Tensor:
        x = self._out(attended).add_(x)
        return self._feed_forward(_by_branch(self._second_norms, x, is_image)).add_(x)


class Llama:
    def __init__(
        self,
        config: LlamaConfig,
        weights: Weights,
        runtime: Runtime,
        name: str,
        *,
        tied: bool = False,
        two_branch: bool = False,
    ) -> None:
        self.config = config
        self.runtime = runtime
        embedding = f"{name}.embed_tokens"
        self.embed = weights.embedding(embedding, config.vocab_size, config.hidden_size)
        block = TwoBranchBlock if two_branch else Block
        self._blocks = [
            block(config, weights, f"{name}.layers.{i}") for i in range(config.num_hidden_layers)
        ]
        self._norm = _rms_norm(weights, f"{name}.norm", config)
        head = {embedding if tied else "lm_head": config.vocab_size}
        self.head = weights.fuse(weights.linear(head, config.hidden_size), config.hidden_size)
        exponents = torch.arange(0, config.head_dim, 2) / config.head_dim
        self._frequencies = (1.0 / config.rope_theta**exponents).to(runtime.precision.device)

    @property
    def cache_bytes_per_position(self) -> int:
        c, size = self.config, self.runtime.precision.cache_dtype.itemsize
        return c.num_hidden_layers * 2 * c.kv_width * size

    def new_cache(self, capacity: int) -> KVCache:
        c, precision = self.config, self.runtime.precision
        shape = (c.num_hidden_layers, 2, c.num_key_value_heads, capacity, c.head_dim)
        return KVCache(torch.empty(shape, device=precision.device, dtype=precision.cache_dtype))

    def extend(
        self, x: Tensor, spans: Sequence[tuple[KVCache, int]], is_image: Tensor | None = None
    ) -> Tensor:
        """Appends positions to several sequences at once, and returns their final states.

        `x` is [T, D]: for each span in turn, that many embeddings for that cache. `is_image` is
        None when all are text. No cache's length changes if this raises.
        """
        positions, masks = [], []
        for cache, count in spans:
            cache.reserve(cache.length + count)
            seen = torch.arange(cache.length + count, device=x.device)
            positions.append(seen[cache.length :])
            masks.append(seen <= positions[-1][:, None] if count > 1 else None)

        def attend(layer: int, q: Tensor, kv: Tensor) -> Tensor:
            outputs, start = [], 0
            for (cache, count), mask in zip(spans, masks, strict=True):
                stored = cache.layers[layer].narrow(2, 0, cache.length + count)
                stored.narrow(2, cache.length, count).copy_(kv.narrow(2, start, count))
                k, v = stored.to(q.dtype).unbind()
                outputs.append(self.runtime.attention(q.narrow(1, start, count), k, v, mask))
                start += count
            return outputs[0] if len(outputs) == 1 else torch.cat(outputs, 1)

        hidden = self.forward(x, torch.cat(positions), attend, is_image)
        for cache, count in spans:
            cache.length += count
        return hidden

    def forward(
        self, x: Tensor, positions: Tensor, attend: Attend, is_image: Tensor | None = None
    ) -> Tensor:
        heads, kv_heads = self.config.num_attention_heads, self.config.num_key_value_heads
        d = self.config.head_dim
        angles = positions[:, None, None] * self._frequencies
        cos = angles.cos().repeat(1, 1, 2).to(x.dtype)
        sin = torch.cat([-angles.sin(), angles.sin()], -1).to(x.dtype)
        for layer, block in enumerate(self._blocks):
            self.runtime.pulse()
            qkv = block.before(x, is_image).view(len(x), -1, d)
            qk = qkv.narrow(1, 0, heads + kv_heads)
            swapped = qk.roll(d // 2, -1).mul_(sin)
            qk.mul_(cos).add_(swapped)
            q, kv = qkv.transpose(0, 1).split_with_sizes([heads, 2 * kv_heads])
            attended = attend(layer, q, kv.view(2, kv_heads, -1, d))
            x = block.after(x, attended.transpose(0, 1).reshape(len(x), -1), is_image)
        return self._norm(x)
