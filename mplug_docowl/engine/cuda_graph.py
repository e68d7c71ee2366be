"""One decoding step with fixed shapes and addresses, which a GPU can replay in one launch."""

import torch
from torch import Tensor

from mplug_docowl.models.kv import KVCache
from mplug_docowl.models.llama import Llama
from mplug_docowl.runtime.attention import eager, sdpa


class StaticStep:
    """Attends over the cache's whole capacity, masked. It is tied to the cache's present buffer."""

    def __init__(self, decoder: Llama, cache: KVCache) -> None:
        self._decoder = decoder
        self._cache = cache
        self._data = cache.data
        self._data[:, :, :, cache.length :] = 0  # masking does not hide a NaN
        device = self._data.device
        self._token = torch.zeros(1, dtype=torch.long, device=device)
        self._position = torch.full((1,), cache.length, device=device)
        self._graph: torch.cuda.CUDAGraph | None = None
        if device.type == "cuda":
            self._capture()

    def serves(self, cache: KVCache) -> bool:
        return cache.data is self._data and cache.length < cache.capacity

    def __call__(self, token_id: int) -> Tensor:
        self._token.fill_(token_id)
        self._position.fill_(self._cache.length)
        if self._graph:
            self._graph.replay()
        else:
            self._logits = self._compute()
        self._cache.length += 1
        return self._logits

    def _capture(self) -> None:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            self._compute()  # libraries set themselves up on a first call, which cannot be captured
        torch.cuda.current_stream().wait_stream(stream)
        self._graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self._graph):
            self._logits = self._compute()

    def _compute(self) -> Tensor:
        decoder = self._decoder
        kernel = eager if decoder.runtime.attention.name == "eager" else sdpa
        mask = torch.arange(self._data.shape[3], device=self._data.device)[None] <= self._position

        def attend(layer: int, q: Tensor, kv: Tensor) -> Tensor:
            k, v = self._data[layer].index_copy_(2, self._position, kv)
            return kernel(q, k, v, mask)

        return decoder.head(decoder.forward(decoder.embed(self._token), self._position, attend))
