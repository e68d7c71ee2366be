"""SigLIP and the pixel-shuffle connector."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from mplug_docowl.models import vit
from mplug_docowl.models.family import patchify
from mplug_docowl.models.llama import Runtime
from mplug_docowl.models.weights import Weights, layer_norm

_NAME = "model.vision_model"
_LAYOUT = vit.Layout(
    "layer_norm1",
    tuple(f"self_attn.{p}_proj" for p in "qkv"),
    "self_attn.out_proj",
    "layer_norm2",
    is_tame=True,
)


class Vision:
    def __init__(
        self, config: vit.VisionConfig, scale: int, width: int, weights: Weights, runtime: Runtime
    ) -> None:
        self._config = config
        self._scale = scale
        self._runtime = runtime
        e, size = config.hidden_size, config.patch_size
        self._patch = weights.linear(
            {f"{_NAME}.embeddings.patch_embedding": e}, 3, size, size, bias=True
        )
        self._positions = weights.tensor(
            f"{_NAME}.embeddings.position_embedding.weight", config.patches_per_side**2, e
        )
        self._layers = [
            vit.VisionLayer(config, weights, f"{_NAME}.encoder.layers.{i}", _LAYOUT)
            for i in range(config.num_hidden_layers)
        ]
        self._norm = layer_norm(weights, f"{_NAME}.post_layernorm", e, config.layer_norm_eps)
        self._project = weights.linear(
            {"model.connector.modality_projection.proj": width}, e * scale**2
        )
        self._blank: tuple[list[Tensor], Tensor] | None = None

    def encode(self, pixels: Tensor) -> Tensor:
        def attend(_layer: int, qkv: Tensor) -> Tensor:
            q, k, v = vit.tiles_as_heads(qkv.unflatten(0, (len(pixels), -1)))
            return vit.heads_as_rows(self._runtime.attention(q, k, v), len(pixels))

        return self._connect(self._run(self._embed(pixels), attend))

    def encode_ink(self, tile: Tensor, white: Tensor, has_ink: Tensor) -> Tensor:
        """Computes only the patches at or beside ink; `has_ink` is [side, side], per pixel.

        Blank patches stay visible to attention, with the keys and values that they have in an
        all-white tile. Dropping them outright ruins the model's reading.
        """
        patches = F.max_pool2d(has_ink[None].float(), self._config.patch_size)
        rows = F.max_pool2d(patches, 3, stride=1, padding=1).flatten().nonzero()[:, 0]
        if len(rows) > 0.9 * patches.numel():
            return self.encode(tile)
        blank_kv, blank_states = self._blank = self._blank or self._encode_blank(white)

        def attend(layer: int, qkv: Tensor) -> Tensor:
            kv = blank_kv[layer].to(qkv.dtype, copy=True).index_copy_(0, rows, qkv[:, 1:])
            return self._attend(qkv[:, 0], kv)

        states = blank_states.clone()
        if len(rows):
            states[rows] = self._run(self._embed(tile)[rows], attend)
        return self._connect(states)

    def _encode_blank(self, white: Tensor) -> tuple[list[Tensor], Tensor]:
        kept = []

        def attend(_layer: int, qkv: Tensor) -> Tensor:
            kept.append(qkv[:, 1:].to(torch.float16, copy=True))
            return self._attend(qkv[:, 0], qkv[:, 1:])

        return kept, self._run(self._embed(white), attend)

    def _attend(self, q: Tensor, kv: Tensor) -> Tensor:
        k, v = kv.permute(1, 2, 0, 3)
        return vit.heads_as_rows(self._runtime.attention(q.transpose(0, 1), k, v), 1)

    def _embed(self, pixels: Tensor) -> Tensor:
        return (self._patch(patchify(pixels, self._config.patch_size)) + self._positions).flatten(
            0, 1
        )

    def _run(self, x: Tensor, attend: Callable[[int, Tensor], Tensor]) -> Tensor:
        """`attend` gets the layer's number and its projection as [T, 3, heads, d]."""
        shape = (len(x), 3, self._config.num_attention_heads, -1)

        def attend_in(number: int, qkv: Tensor) -> Tensor:
            return attend(number, qkv.view(shape))

        for number, layer in enumerate(self._layers):
            self._runtime.pulse()
            x = layer(x, partial(attend_in, number))
        return self._norm(x)

    def _connect(self, states: Tensor) -> Tensor:
        """Joins each `scale` by `scale` square of patches into one of the decoder's vectors."""
        side, scale = self._config.patches_per_side // self._scale, self._scale
        squares = states.view(-1, side, scale, side, scale * states.shape[1]).transpose(2, 3)
        return self._project(squares.flatten(3).flatten(0, 2)).unflatten(0, (-1, side * side))
