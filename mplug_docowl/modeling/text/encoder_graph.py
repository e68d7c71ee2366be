"""Builds a BERT checkpoint's layers as an ONNX graph, from embeddings `x` to last states `y`.

In int8 its weights get 7 bits on every CPU, which is as many as one without VNNI can sum.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from mplug_docowl.modeling import hadamard
from mplug_docowl.modeling.hadamard import MICROSOFT

_MAX_WEIGHT = 63


class EncoderGraph:
    """An encoder's graph. `model` is the serialised graph, and `weights` holds its matrices.

    If it `is_packed`, a second input `bias` keeps the texts of one sequence from seeing each other.
    """

    def __init__(
        self,
        config: dict[str, Any],
        read: Callable[[str], np.ndarray],
        is_int8: bool,
        is_packed: bool = False,
    ) -> None:
        self.weights: dict[str, np.ndarray] = {}
        self._config, self._read, self._is_int8 = config, read, is_int8
        self._masks = [
            "",
            "",
            "bias",
        ] * is_packed  # The operator's two inputs before it are unused.
        *inputs, last = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
            for name in ("x", *self._masks[2:], "y")
        )
        self._graph = helper.make_graph([], "encoder", inputs, [last])
        x = self._norm("embeddings", "x")
        for number in range(config["num_hidden_layers"]):
            x = self._layer(f"encoder.layer.{number}", x)
        self._graph.node[-1].output[0] = "y"
        opsets = [helper.make_opsetid("", 23), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=11)
        self.model: bytes = model.SerializeToString()

    def _layer(self, name: str, x: str) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        heads = self._config["num_attention_heads"]
        inputs = *self._linears(x, *parts), *self._masks
        mixed = self._op("MultiHeadAttention", *inputs, domain=MICROSOFT, num_heads=heads)
        x = self._add_and_norm(f"{name}.attention.output", x, mixed)
        wide = self._op("Gelu", *self._linears(x, f"{name}.intermediate.dense"))
        return self._add_and_norm(f"{name}.output", x, wide)

    def _add_and_norm(self, name: str, x: str, update: str) -> str:
        return self._norm(name, self._op("Add", *self._linears(update, f"{name}.dense"), x))

    def _norm(self, name: str, x: str) -> str:
        scale, shift = (self._read(f"{name}.LayerNorm.{part}") for part in ("weight", "bias"))
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", x, scale, shift, epsilon=epsilon)

    def _linears(self, x: str, *names: str) -> list[str]:
        matrices = [self._read(f"{name}.weight") for name in names]
        if self._is_int8:
            products = self._int8_products(x, matrices)
        else:
            products = [self._op("MatMul", x, matrix.T) for matrix in matrices]
        biases = (self._read(f"{name}.bias") for name in names)
        return [self._op("Add", y, bias) for y, bias in zip(products, biases, strict=True)]

    def _int8_products(self, x: str, matrices: list[np.ndarray]) -> list[str]:
        width = matrices[0].shape[1]
        rounded, products = hadamard.add_rounding(self._op, x, (1, -1, width)), []
        for matrix in matrices:
            values, step = hadamard.quantise(matrix, _MAX_WEIGHT, hadamard.rotation(width))
            products.append(hadamard.add_product(self._op, rounded, values.T, step[:, 0]))
        return products

    def _op(self, kind: str, *inputs: object, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self._constant(np.asarray(x)) for x in inputs]
        output = f"v{len(self._graph.node)}"
        self._graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: np.ndarray) -> str:
        name = f"c{len(self._graph.initializer)}"
        if value.ndim < 2:
            self._graph.initializer.append(numpy_helper.from_array(value, name))
            return name
        self.weights[name] = np.ascontiguousarray(value)
        external = self._graph.initializer.add(name=name, dims=value.shape)
        external.data_type = helper.np_dtype_to_tensor_dtype(value.dtype)
        external.data_location = TensorProto.EXTERNAL
        external.external_data.add(key="location", value=name)
        return name
