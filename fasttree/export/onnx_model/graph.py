"""Builds an ONNX graph, one operator at a time."""

from collections.abc import Collection
from typing import Any

import numpy as np

from fasttree.errors import needing_extra

with needing_extra("onnx", "Writing ONNX"):
    from onnx import TensorProto, helper, numpy_helper

DOUBLE, INT64, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING
_ML, _OPSETS, _IR_VERSION = "ai.onnx.ml", {"": 21, "ai.onnx.ml": 5}, 10


def tensor(values: Any, dtype: Any = None) -> Any:
    return numpy_helper.from_array(np.asarray(values, dtype))


class Graph:
    """A graph under construction. The names that it makes avoid those in `taken`."""

    def __init__(self, taken: Collection[str]) -> None:
        self._taken = set(taken)
        self._inputs: list[Any] = []
        self._nodes: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, kind: int, about: str, *width: int) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *width], about))
        return name

    def constant(self, values: Any, dtype: Any = None) -> str:
        return self.add("Constant", value=tensor(values, dtype))

    def equals(self, name: str, value: Any) -> str:
        return self.add("Equal", name, self.constant(value))

    def add(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        output = name or f"step {len(self._nodes)}"
        while output in self._taken:
            output += "_"
        domain = _ML if operator in ("TreeEnsemble", "LabelEncoder") else ""
        self._nodes.append(
            helper.make_node(operator, inputs, [output], output, domain=domain, **attributes)
        )
        return output

    def output(self, name: str, source: str, values: Any) -> None:
        """Adds an output that holds the row of `values` at each index in `source`."""
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        name = self.add("Gather", self.constant(values), source, name=name)
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *values.shape[1:]]))

    def model(self, properties: dict[str, str]) -> Any:
        model = helper.make_model(
            helper.make_graph(self._nodes, "tree", self._inputs, self._outputs),
            producer_name="fasttree",
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
        )
        helper.set_model_props(model, properties)
        return model
