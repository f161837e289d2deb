"""The file's inputs, as the states and masks that policies work on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from wellworn.arrays import Ints
from wellworn.errors import WellwornError
from wellworn.exporting.graph import Graph, Tensor
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import MASK
from wellworn.spaces.flat import Observations

OBSERVATION, BATCH = "observation", "batch"
LARGEST_EXACT = 2**24  # whole number in float32


@dataclass(frozen=True)
class Inputs:
    """`allowed` flags the listed actions, all of them unless `masked`. Both are None without such a list."""

    declared: list[ValueInfoProto]
    states: Tensor  # (n, width), with 0 for each text
    allowed: Tensor | None = None
    masked: Tensor | None = None

    @classmethod
    def of(cls, graph: Graph, observations: Observations, actions: Actions) -> Self:
        numbers = ~observations.text
        if (np.abs([observations.low, observations.high]) > LARGEST_EXACT)[
            :, observations.discrete & numbers
        ].any():
            raise WellwornError(
                f"{observations!s:.200} counts beyond {LARGEST_EXACT:,}, which the file's float32 input "
                "would round. Wrap the env so that it gives several smaller numbers, and learn again."
            )
        declared = [
            helper.make_tensor_value_info(OBSERVATION, TensorProto.FLOAT, [BATCH, int(numbers.sum())])
        ]
        padded = graph.Pad(graph.cast(OBSERVATION, float), [0, 0, 0, 1])
        states = graph.columns(padded, np.where(numbers, np.cumsum(numbers) - 1, -1))
        if not actions.listed:
            return cls(declared, states)
        flags = helper.make_tensor_type_proto(TensorProto.BOOL, [BATCH, actions.n])
        declared.append(helper.make_value_info(MASK, helper.make_optional_type_proto(flags)))
        part = observations.parts().get(MASK)
        if part:
            usual = graph.all(graph.cast(graph.columns(states, part.start + _places(actions, part)), bool))
        else:
            usual = graph.Expand(True, graph.Concat(graph.Shape(states, end=1), [actions.n], axis=0))
        branches = {
            f"{name}_branch": helper.make_graph(
                [helper.make_node(operator, [source], [name])],
                name,
                [],
                [helper.make_value_info(name, flags)],
            )
            for name, operator, source in (("then", "OptionalGetElement", MASK), ("else", "Identity", usual))
        }
        given = graph.OptionalHasElement(MASK)
        return cls(declared, states, graph.If(given, **branches), graph.Or(given, part is not None))


def _places(actions: Actions, part: slice) -> Ints:
    """(flags, actions): where in the observed mask each action's flags lie. See `Actions.mask`."""
    if part.stop - part.start == actions.n:
        return np.arange(actions.n)[None]
    starts = np.cumsum([0, *actions.sizes[:-1]])
    return np.asarray(starts[:, None] + np.indices(actions.sizes).reshape(len(starts), -1))
