"""Records a stretch of a model as an ONNX graph, for ONNX Runtime to run in one call.

A model's own code is called with a `Symbol` in place of each tensor, so each model is written
once. Only the few operations that stand between two attentions are known here.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

_MAX_THREADS = 8  # each graph has a pool of its own


class KernelFailure(Exception):
    """ONNX Runtime could not build or run a graph."""


class Symbol:
    """A value in a graph. It is [T, width] unless it is only a step inside one operation."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph = graph
        self.name = name

    def op(self, kind: str, *others: object, **attributes: Any) -> "Symbol":
        return self.graph.add(kind, [self, *others], **attributes)[0]

    def add_(self, other: object) -> "Symbol":
        return self.op("Add", other)

    def mul_(self, other: object) -> "Symbol":
        return self.op("Mul", other)

    __rmul__ = mul_

    def chunk(self, count: int, axis: int) -> list["Symbol"]:
        return self.graph.add("Split", [self], count, axis=axis, num_outputs=count)

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, args: Any, kwargs: Any = None) -> Any:
        x, given = args[0], kwargs or {}
        if function is torch.rms_norm:
            return x.op("SimplifiedLayerNormalization", args[2], epsilon=args[3])
        if function is F.layer_norm:
            return x.op("LayerNormalization", given["weight"], given["bias"], epsilon=given["eps"])
        if function is F.gelu:
            return x.op("Gelu", approximate=given.get("approximate", "none"))
        if function is F.silu:
            return x.op("QuickGelu", domain="com.microsoft", alpha=1.0)
        if function is torch.sigmoid:
            return x.op("Sigmoid")
        return NotImplemented


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[str, np.ndarray] = {}

    def add(
        self, kind: str, inputs: list[object], count: int = 1, **attributes: Any
    ) -> list[Symbol]:
        from onnx import helper

        outputs = [f"v{len(self.nodes)}_{i}" for i in range(count)]
        names = [self._name(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, **attributes))
        return [Symbol(self, name) for name in outputs]

    def _name(self, value: object) -> str:
        if isinstance(value, Symbol):
            return value.name
        if value is None:
            return ""  # an optional input that is left out
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value, np.float32 if isinstance(value, float) else None)
        return name


def compile_graph(function: Callable[..., Any], widths: tuple[int, ...]) -> Callable[..., Tensor]:
    """`function` takes one float32 [T, width] for each width, and gives one tensor."""
    names = [f"x{i}" for i in range(len(widths))]
    try:
        session = _session(function, dict(zip(names, widths, strict=True)))
    except Exception as error:
        raise _failure(error) from error
    outputs = [session.get_outputs()[0].name]

    def run(*inputs: Tensor) -> Tensor:
        feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
        try:
            return torch.from_numpy(session.run(outputs, feed)[0])
        except Exception as error:
            raise _failure(error) from error

    return run


def _failure(error: Exception) -> Exception:
    """A lack of memory is not the kernel's fault, and floats would only need more."""
    is_memory = isinstance(error, MemoryError) or "bad_alloc" in str(error)
    return MemoryError(error) if is_memory else KernelFailure(error)


def _session(function: Callable[..., Any], widths: dict[str, int]) -> Any:
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    graph = Graph()
    result = function(*(Symbol(graph, name) for name in widths))
    inputs = [
        helper.make_tensor_value_info(n, TensorProto.FLOAT, ["T", w]) for n, w in widths.items()
    ]
    output = helper.make_tensor_value_info(result.name, TensorProto.FLOAT, None)
    model = helper.make_model(
        helper.make_graph(graph.nodes, "stage", inputs, [output]),
        opset_imports=[helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    options = onnxruntime.SessionOptions()
    # Weights go round the model's bytes, where they would be copied four times over.
    weights = {name: value for name, value in graph.constants.items() if value.dtype == np.int8}
    for name, value in graph.constants.items():
        if name in weights:
            outside = model.graph.initializer.add(name=name, dims=value.shape)
            outside.data_type, outside.data_location = TensorProto.INT8, TensorProto.EXTERNAL
            outside.external_data.add(key="location", value=name)
        else:
            model.graph.initializer.append(numpy_helper.from_array(value, name))
    options.add_external_initializers_from_files_in_memory(
        list(weights), list(weights.values()), [value.nbytes for value in weights.values()]
    )
    options.intra_op_num_threads = min(torch.get_num_threads(), _MAX_THREADS)
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    # Between calls the cores belong to torch's attention, or to another graph.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
    )
