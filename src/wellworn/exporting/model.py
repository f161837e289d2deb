"""A whole ONNX model, from the inputs to the env's own actions."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, helper

from wellworn.errors import WellwornError
from wellworn.exporting.graph import Graph, Tensor, element_type
from wellworn.exporting.inputs import BATCH, Inputs
from wellworn.exporting.listed import prototype_actions, table_actions, tile_actions
from wellworn.exporting.networks import network_actions
from wellworn.learners.neural.cloning import Imitation
from wellworn.learners.neural.policy import NetworkPolicy
from wellworn.policies.abstract import AbstractPolicy
from wellworn.policies.policy import Actor
from wellworn.policies.table import TablePolicy
from wellworn.policies.tiles import TilePolicy

OPSET, ACTION = 18, "action"
# By exact type, since a subclass may choose its actions in another way.
WRITERS: dict[type, Callable[[Graph, Inputs, Any], Tensor]] = {
    TablePolicy: table_actions,
    TilePolicy: tile_actions,
    AbstractPolicy: prototype_actions,
    NetworkPolicy: network_actions,
    Imitation: network_actions,
}


def model_of(policy: Actor) -> ModelProto:
    if type(policy) not in WRITERS:
        raise WellwornError(
            f"{policy!r:.200} searches or draws its actions, and only a fixed rule can be exported. "
            "Turn the run into prototypes with abstract, check their return, and export those."
        )
    graph, (observations, actions) = Graph(), policy.spaces()
    inputs = Inputs.of(graph, observations, actions)
    vectors = WRITERS[type(policy)](graph, inputs, policy)
    example = actions.low[None]
    if "parts" not in actions.space:
        example = actions.restore(example)
    shape = example.shape[1:]
    graph.Reshape(graph.cast(vectors, example.dtype), np.array([-1, *shape]), output=ACTION)
    output = helper.make_tensor_value_info(ACTION, element_type(example.dtype), [BATCH, *shape])
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "policy", inputs.declared, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="wellworn",
    )
    names = [name for name, text in zip(observations.names, observations.text, strict=True) if not text]
    helper.set_model_props(model, {"observation": json.dumps(names), "action": json.dumps(actions.names)})
    return model
