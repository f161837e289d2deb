"""From a task's head to a `Foresight`: its endings, and values learnt from short paths through the model."""

import numpy as np
from scipy.special import expit

from wellworn.arrays import Array, Floats
from wellworn.core.experience import Transitions
from wellworn.learners.family.identifying import Identity
from wellworn.learners.family.regression import BATCH, Regression
from wellworn.learners.neural.foresight import Foresight, action_values
from wellworn.learners.neural.inputs import Inputs
from wellworn.learners.neural.network import SINGLE, first_weights
from wellworn.learners.neural.paths import Paths

MOST_ACTIONS = 12
SMALL_ERROR, ROUGH_ERROR = 0.1, 0.25  # shares of an effect's usual size
MARGIN = 0.1  # of the range seen, by which a path may leave it
OWN_COPIES = 20  # of each of the task's own steps, among the sources'
ENDING_UPDATES, ROUNDS, LATER_SHARE = 2000, 120, 0.25
PATHS, LENGTH, PASSES, TRACE_DECAY = 128, 16, 2, 0.95  # of a round
STEP_SIZE, HUBER = 6e-3, 0.1


def planning_pays(task: Identity, rivalled: bool) -> bool:
    """A search finds a model's errors as surely as its rewards. A rough one only beats untried critics."""
    actions, observations = task.model.actions, task.model.observations
    if not actions.finite or actions.n > MOST_ACTIONS or observations.whole.any() or task.model.one_step:
        return False
    return bool(
        np.max([task.model.mean_errors, task.errors / 2]) < (SMALL_ERROR if rivalled else ROUGH_ERROR)
    )


def foresight_for(
    task: Identity, own: Transitions, gamma: float, earlier: Foresight | None, random: np.random.Generator
) -> Foresight:
    """`earlier` is one with the same model, whose networks are taken further."""
    model, observations, share = task.model, task.model.observations, LATER_SHARE if earlier else 1.0
    copies = own[random.integers(len(own), size=min(OWN_COPIES * len(own), len(model.steps) // 2))]
    steps = Transitions.joined([task.steps, copies])
    seen = np.vstack([model.steps.states, model.steps.next_states, own.next_states])
    margin, sizes = MARGIN * np.ptp(seen, axis=0), np.abs(task.steps.rewards)
    value_scale = max(sizes.mean() / max(1 - gamma, 1e-3), sizes.max()) / 2 or 1.0
    scales = np.r_[task.scales, sizes.max() or 1.0, value_scale]
    endings = np.zeros(0, SINGLE)
    if steps.terminated.any():
        known = earlier and len(earlier.endings)
        endings = (
            earlier.endings.copy() if earlier and known else first_weights(model.inputs.count, 2, 0, random)
        )
        _learn_endings(
            endings, model.inputs, steps, scales[-2], int(ENDING_UPDATES * (share if known else 1)), random
        )
    foresight = Foresight(
        model.units.centres,
        model.units.spreads,
        np.maximum(seen.min(axis=0) - margin, observations.low),
        np.minimum(seen.max(axis=0) + margin, observations.high),
        *model.as_network(task.head),
        endings,
        earlier.values.copy() if earlier else first_weights(model.inputs.count, 1, 0, random),
        scales,
        gamma,
    )
    _learn_values(
        foresight.paths(observations, model.actions, PATHS), steps.states, int(ROUNDS * share), random
    )
    return foresight


def _learn_endings(
    weights: Array,
    inputs: Inputs,
    steps: Transitions,
    scale: float,
    updates: int,
    random: np.random.Generator,
) -> None:
    ended, rewards = steps.terminated, steps.rewards / scale
    draws = random.integers(len(steps), size=(updates, BATCH))
    draws[:, : BATCH // 8] = random.choice(np.flatnonzero(ended), (updates, BATCH // 8))

    def slopes(outputs: Array, drawn: Array) -> Array:
        return np.array([expit(outputs[0]) - ended[drawn], ended[drawn] * (outputs[1] - rewards[drawn])])

    Regression(weights, inputs.count, 2, updates, STEP_SIZE).train(
        inputs.of(steps.next_states), draws, slopes
    )


def _learn_values(paths: Paths, starts: Floats, rounds: int, random: np.random.Generator) -> None:
    """Fitted value iteration with λ-returns, on the weights that `paths` hold."""
    regression = Regression(paths.values.weights, paths.inputs.count, 1, rounds * LENGTH * PASSES, STEP_SIZE)
    for _ in range(rounds):
        paths.states[:] = starts[random.integers(len(starts), size=PATHS)]
        states, returns = _greedy_returns(paths)
        targets = (returns / paths.scales[-1]).astype(SINGLE)

        def slopes(outputs: Array, drawn: Array, targets: Array = targets) -> Array:
            return np.asarray(np.minimum(np.maximum(outputs - targets[drawn], -HUBER), HUBER))

        draws = random.integers(len(states), size=(LENGTH * PASSES, BATCH))
        regression.train(paths.inputs.of(states), draws, slopes)


def _greedy_returns(paths: Paths) -> tuple[Floats, Floats]:
    """The states on the paths, as far as they are likely to be reached, and their λ-returns."""
    states, each = np.zeros((LENGTH, *paths.states.shape)), np.arange(PATHS)
    returns, discounts, next_values = np.zeros((3, LENGTH, PATHS))
    for time in range(LENGTH):
        values = action_values(paths)
        best = each * values.shape[1] + values.argmax(axis=1)
        states[time], returns[time] = paths.states, values.ravel()[best]
        discounts[time], next_values[time] = paths.discounts[best], paths.next_values[best]
        paths.states[:] = paths.next_states[best]
    for time in reversed(range(LENGTH - 1)):
        returns[time] += TRACE_DECAY * discounts[time] * (returns[time + 1] - next_values[time])
    reached = np.vstack([np.ones(PATHS), discounts[:-1]]).cumprod(axis=0) > 0.1
    return states[reached], returns[reached]
