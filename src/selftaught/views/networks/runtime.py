"""Building ONNX graphs, and running them."""

import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from selftaught.base.rows import Array
from selftaught.views.networks.hub import NetworkSpec

T = TypeVar("T")
CONTRIB = "com.microsoft"  # the domain of ONNX Runtime's own operators
# Without VNNI, x86 adds two products of bytes in 16 bits. 2 * 255 * 64 still fits, so no processor saturates.
LARGEST_WEIGHT = 64
LOADED: dict[tuple[NetworkSpec, Callable[..., Any]], Any] = {}
_loading = threading.Lock()


class Graph:
    """An ONNX graph under construction. Values are known by name, and arrays become constants."""

    def __init__(self) -> None:
        self.quantize = False  # applies to the linear layers that are added from here on
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: Any) -> str:
        from onnx import helper

        output = f"value_{len(self.nodes)}"
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def linear(self, tokens: str, matrix: Array, bias: Array, *, exact: bool = False) -> str:
        """`tokens @ matrix.T + bias`, in 8-bit arithmetic if the graph is quantised, unless `exact`."""
        if exact or not self.quantize:
            return self.add("Add", self.add("MatMul", tokens, matrix.T), bias)
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / LARGEST_WEIGHT
        levels = np.rint(matrix.T / steps).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", tokens, levels, steps, "", bias, domain=CONTRIB)

    def serialize(self, input_name: str, input_type: Any, output: str) -> bytes:
        """This uses up the graph: its constants are moved and not copied, since they may take hundreds of MB."""
        from onnx import TensorProto, helper

        given = helper.make_tensor_value_info(input_name, helper.np_dtype_to_tensor_dtype(np.dtype(input_type)), None)
        result = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "network", [given], [result])
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        # The IR version is fixed, since a new `onnx` would write one that an older runtime refuses.
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        while self.constants:
            model.graph.initializer.append(self.constants.pop(0))
        return model.SerializeToString()

    def _constant(self, value: Array) -> str:
        from onnx import numpy_helper

        name = f"constant_{len(self.constants)}"
        if value.dtype.kind == "f":
            value = value.astype(np.float32)
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name


def open_session(model: bytes) -> Any:
    """A session that computes on its caller's thread. Many threads may share it, each with its own input."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # if the user's program started its telemetry, our sessions add nothing
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def load_once(spec: NetworkSpec, download: bool, load: Callable[..., T]) -> T:
    """`load` of the network's files: one result for the process, however many threads ask at once."""
    with _loading:
        if (spec, load) not in LOADED:
            LOADED[spec, load] = load(*spec.fetch(download))
        return LOADED[spec, load]
