"""An ONNX graph, written as calls: `graph.Add(x, 1.0)` adds a node, and gives the name of its result."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

Tensor = str


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def __getattr__(self, operator: str) -> Callable[..., Tensor]:
        return partial(self._node, operator)

    def _node(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> Tensor:
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def constant(self, value: Any) -> Tensor:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def cast(self, x: Tensor, dtype: Any) -> Tensor:
        return self.Cast(x, to=element_type(dtype))

    def columns(self, x: Tensor, indices: Any) -> Tensor:
        return self.Gather(x, np.asarray(indices, np.int64), axis=1)

    def upright(self, x: Tensor) -> Tensor:
        """(n,) as (n, 1)."""
        return self.Unsqueeze(x, [1])

    def square(self, x: Tensor) -> Tensor:
        return self.Mul(x, x)

    def any(self, flags: Tensor) -> Tensor:
        """Along the second axis."""
        return self.cast(self.ReduceMax(self.cast(flags, np.int32), [1], keepdims=0), bool)

    def all(self, flags: Tensor) -> Tensor:
        return self.Not(self.any(self.Not(flags)))

    def best(self, scores: Tensor, allowed: Any = None) -> Tensor:
        """Each row's first highest score among the `allowed`."""
        return self.ArgMax(
            scores if allowed is None else self.Where(allowed, scores, -np.inf), axis=1, keepdims=0
        )


def element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
