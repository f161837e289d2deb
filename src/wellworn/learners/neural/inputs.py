"""States as a network's inputs: a number is standardised, and a category gets a flag for each value."""

import math

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.kernels.jit import kernel
from wellworn.kernels.structs import FixedInt, IntVector, Struct, Vector
from wellworn.learners.neural.network import Network, forward
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import FlatSpace

MOST_FLAGS = 1024  # for one category. A larger one is taken as a number
LARGEST_INPUT = 8.0  # standard deviations


class Inputs(Struct):
    count: FixedInt
    columns: IntVector  # the number of the state that each input reads
    matches: Vector  # the value that it flags, or NaN if it is the number itself
    centres: Vector  # of each number of the state
    scales: Vector

    def __init__(self, observations: FlatSpace) -> None:
        with np.errstate(over="ignore"):
            sizes = observations.high - observations.low + 1
        flagged = observations.discrete & ~observations.text & (sizes > 2) & (sizes <= MOST_FLAGS)
        columns = np.repeat(np.arange(observations.width), np.where(flagged, sizes, 1).astype(np.int64))
        ranks = np.arange(len(columns)) - np.searchsorted(columns, columns)
        super().__init__(count=len(columns), columns=columns)
        self.matches = np.where(flagged[columns], observations.low[columns] + ranks, np.nan)
        self.centres, self.scales = np.zeros((2, observations.width))

    def standardise(self, centres: Floats, spreads: Floats) -> None:
        """A number that has only varied by rounding is ignored."""
        varies = spreads > 1e-12 * np.abs(centres) + 1e-300
        self.centres, self.scales = centres, varies / np.where(varies, spreads, 1.0)

    def of(self, states: Floats) -> Floats:
        """(n, count): what `write_state` writes, for many states."""
        numbers = np.clip((states - self.centres) * self.scales, -LARGEST_INPUT, LARGEST_INPUT)
        flags = states[:, self.columns] == self.matches
        return np.where(np.isnan(self.matches), numbers[:, self.columns], flags)


def action_inputs(actions: Actions) -> Inputs:
    inputs = Inputs(actions)
    inputs.standardise((actions.low + actions.high) / 2, (actions.high - actions.low) / 2)
    return inputs


@kernel
def write_state(inputs: Inputs, state: Floats, network: Network, sample: int | np.int64) -> None:
    for row in range(inputs.count):
        column = np.uint64(inputs.columns[row])
        if math.isnan(inputs.matches[row]):
            value = (state[column] - inputs.centres[column]) * inputs.scales[column]
            network.inputs[row, sample] = min(max(value, -LARGEST_INPUT), LARGEST_INPUT)
        else:
            network.inputs[row, sample] = state[column] == inputs.matches[row]


@kernel
def write_states(inputs: Inputs, states: Floats, network: Network) -> None:
    for sample in range(len(states)):
        write_state(inputs, states[sample], network, sample)


@kernel
def evaluate(inputs: Inputs, states: Floats, network: Network, results: Array) -> None:
    """Fill `results` (n, outputs, batch). Each state goes to all the samples, whose other inputs stay."""
    for index in range(len(states)):
        for sample in range(results.shape[2]):
            write_state(inputs, states[index], network, sample)
        forward(network)
        for row in range(results.shape[1]):
            for sample in range(results.shape[2]):
                results[index, row, sample] = network.outputs[row, sample]
