"""The neural learner's Python half: when to learn, how to explore, and what to start from."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numba import types

from wellworn import rng
from wellworn.arrays import Array
from wellworn.core.events import Event, Kind
from wellworn.core.experience import PRIMITIVE
from wellworn.core.protocols import Problem
from wellworn.core.replay import NEVER, TimeStep
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError
from wellworn.kernels.structs import entry
from wellworn.learners.linear.stepping import RESET
from wellworn.learners.neural.acting import Behaviour, advance, choose
from wellworn.learners.neural.actor import Actor, learn_real
from wellworn.learners.neural.batches import Batch
from wellworn.learners.neural.cloning import Imitation
from wellworn.learners.neural.critics import Critics, learn_finite
from wellworn.learners.neural.guiding import Guide
from wellworn.learners.neural.inputs import Inputs
from wellworn.learners.neural.keeping import Keeper
from wellworn.learners.neural.knowledge import Knowledge, Units, kept_values, shapes
from wellworn.learners.neural.network import Network, one_thread, scale_outputs
from wellworn.learners.neural.policy import NetworkPolicy, within_masks
from wellworn.learners.neural.searching import has_news
from wellworn.learners.neural.widening import widened
from wellworn.policies.policy import NETWORK, Policy

BATCH, TRAILING = 64, 0.02
REAL_LOOKAHEAD, FINITE_LOOKAHEAD = 2, 3  # steps of real rewards in a critic's target
STEP_SIZE, PATIENCE = 2e-3, 20_000  # after that many steps, the step size falls with their square root
ENTROPY = -1.0  # of each number of an action, with its range taken as [-1, 1]
LEAST_TEMPERATURE = 0.004  # where actions hardly matter, as in a poor habit, the entropy then rises
ROUND = 50  # steps between rounds of updates, of which there is one for each step
RANDOM_STEPS, INHERITED_STEPS = 300, 100  # before the first round: from scratch, and from other networks
MOST_UPDATES = 3000  # in one round
LONGEST_MEAN = 500  # updates in the running mean of the weights
SEARCH_STEPS, SEARCH_SPELL, SEARCH_HOLD = 15_000, 1000, 100  # while the rewards hold no news
TRUSTED_STEPS = 5000  # in which other networks may find some, before a search begins
EXPLORING_STEPS, LEAST_CHANCE, EXPLORING_HOLD = 500, 0.01, 6  # with finite actions


class NeuralLearner:
    """It learns from the run's replay buffer, so the steps that others took count as its own do."""

    name, kind, plans = "neural", NETWORK, False

    # Times are counts of the buffer's entries.
    learnt_until: int
    next_round: int
    next_look: int  # at which the units are measured again
    next_spell: int  # at which to decide again whether to search
    informed: bool  # whether the rewards have held news
    searching: bool
    own_episode: bool  # whether the networks have played all of this one, so that it says how good they are
    guide: Guide | None

    def __init__(self, problem: Problem, random: Array) -> None:
        actions, observations = problem.actions, problem.features.observations
        self.problem, self.buffer, self.gamma = problem, problem.buffer, problem.settings.gamma
        self.random, self.inputs = np.random.default_rng(random), Inputs(observations)
        self.actor_shape, self.critic_shape = shapes(self.inputs.count, actions)
        self.batch = Batch(self.buffer, self.inputs, random, BATCH)
        self.batch.gamma = self.gamma
        self.batch.lookahead = FINITE_LOOKAHEAD if actions.finite else REAL_LOOKAHEAD
        probe = np.full((1, actions.width), 0.1)  # which float32 cannot hold exactly
        self.behaviour = Behaviour(
            buffer=self.buffer,
            inputs=self.inputs,
            action=RESET,
            jitter=1.0,
            finite=actions.finite,
            low=actions.low,
            high=actions.high,
            whole=actions.whole,
            random=rng.new_state(int(self.random.integers(2**63))),
            points=actions.points if actions.finite else probe[:0],
            single=~actions.whole & (actions.rounded(probe) != probe)[0],
        )
        self.drop_prior()

    @property
    def action(self) -> int:
        return self.behaviour.action

    # What a run asks of it.

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        actions, step = self.problem.actions, self.buffer.step
        compiled = partial(entry(advance, Behaviour, types.float64, types.int64), self.behaviour)
        return compiled, actions.__getitem__ if actions.finite else lambda _: actions.restore(step.action)

    def respond(self, step: TimeStep) -> None:
        if step.last:
            steps, earned, _ = self.buffer.results[self.buffer.episodes - 1]
            if self.own_episode:
                self.keeper.count_episode(int(steps), earned)
            if self.guide:
                self.guide.count_episode(earned)
            self.own_episode = not (self.searching or (self.guide and self.guide.share))
        self.catch_up()
        self._choose(step)

    def absorb(self, last: int = NEVER) -> None:
        self.buffer.step.option, self.behaviour.holding = PRIMITIVE, 0
        self.catch_up()
        self._choose(self.buffer.step)

    def catch_up(self) -> None:
        recorded = self.buffer.recorded
        # Resets alone fill the buffer with nothing to draw.
        if recorded >= self.next_round and (self.learnt_until or len(self.buffer.transitions())):
            with one_thread():
                if recorded >= self.next_look:
                    self._look_at_steps()
                self._learn(min(recorded - self.learnt_until, MOST_UPDATES))
            self.learnt_until, self.next_round = recorded, recorded + ROUND
            self._plan_exploring()
        self.behaviour.due = 0 if self.guide else self.next_round

    def policy(self) -> NetworkPolicy:
        if self.guide and isinstance(self.guide.policy, Imitation):
            return self.guide.policy
        return NetworkPolicy(self.problem.features, self.problem.actions, self.keeper.kept)

    def result(self) -> tuple[NetworkPolicy, None]:
        return self.policy(), None

    def conclusions(self) -> list[Event]:
        if isinstance(self.policy(), Imitation):
            text = "Its own networks have not yet earned as much as the import, so the policy is still that."
            return [Event(Kind.OTHER, text)]
        text = "The latest episodes earned less than the best stretch, so the policy is the one from then."
        return [Event(Kind.OTHER, text)] * self.keeper.has_unlearnt

    # Acting.

    def _choose(self, step: TimeStep) -> None:
        actions = self.problem.actions
        entry(choose, Behaviour)(self.behaviour)
        if step.last:
            return
        allowed = step.allowed[None] if step.masked else None
        if self.guide and self.guide.takes_step(self.random):
            codes, self.behaviour.holding = self.guide.policy.act(step.state[None], allowed), 0
            step.action[:] = np.clip(actions.vectors(codes)[0], actions.low, actions.high)
            self.behaviour.action = codes[0] if actions.finite else 0
        if allowed is not None and not actions.finite:
            step.action[:] = within_masks(actions, step.action[None], allowed)[0]

    def _plan_exploring(self) -> None:
        behaviour, recorded = self.behaviour, self.buffer.recorded
        if self.guide and self.guide.outgrown:
            self.guide = None
        if self.informed or self.guide:
            self.searching = False
        elif recorded >= self.next_spell:
            # A task may have no news to give, so the search fades.
            self.searching = self.random.random() < SEARCH_STEPS / recorded
            self.next_spell = recorded + SEARCH_SPELL
        self.own_episode &= not self.searching
        if self.searching:
            behaviour.chance, behaviour.longest_hold = 1.0, SEARCH_HOLD
        elif behaviour.finite:
            behaviour.chance = max(EXPLORING_STEPS / (EXPLORING_STEPS + self.units.count), LEAST_CHANCE)
            behaviour.longest_hold = EXPLORING_HOLD
        else:
            behaviour.chance = 0.0

    # Learning.

    def _look_at_steps(self) -> None:
        steps, recorded = self.buffer.transitions(), self.buffer.recorded
        self.next_look = recorded + max(2 * ROUND, recorded // 10)
        with np.errstate(over="ignore", invalid="ignore"):  # `_learn` explains what has overflowed
            units = self.inherited.joined(steps.next_states, steps.rewards)
        factor = kept_values(self.units, units)
        for critic in self.critics.one, self.critics.other:
            for network in critic.live, critic.slow:
                scale_outputs(network.weights, self.critic_shape.outputs, factor)
        if self.actor:
            self.actor.temperature *= factor
        self._use(units)
        self.informed = self.informed or has_news(steps, self.problem.actions)

    def _use(self, units: Units) -> None:
        self.units, self.batch.reward_scale = units, units.reward_scale
        self.inputs.standardise(units.centres, units.spreads)

    def _learn(self, updates: int, pace: float = 1.0) -> None:
        actor, critics = self.actor, self.critics
        critics.step_size = pace * STEP_SIZE / math.sqrt(max(self.buffer.steps / PATIENCE, 1))
        if actor:
            learn_real(actor, critics, updates)
        else:
            learn_finite(critics, updates)
        latest = self.keeper.latest
        learnt = Knowledge(
            actor.network.weights.copy() if actor else latest.actor,
            np.array([critics.one.live.weights, critics.other.live.weights]),
            actor.temperature if actor else latest.temperature,
            self.units,
        )
        if not learnt.is_finite():
            self._load(latest)
            raise WellwornError(
                f"The networks' weights are no longer finite at step {self.buffer.steps:,}. The env's "
                "observations or rewards may have blown up: keep them bounded, or lower gamma. The run so "
                "far has the last good policy."
            )
        share = updates / max(min(self.units.count / 20, LONGEST_MEAN), updates)
        self.keeper.latest = latest.towards(learnt, share, self.critic_shape.outputs)
        # The mean is the better policy, but the jitter of the live weights finds ways out of a poor gait.
        self.behaviour.network.weights = learnt.actor if actor else learnt.critics[0]

    def _load(self, knowledge: Knowledge) -> None:
        actions, self.actor = self.problem.actions, None
        self.critics = Critics(self.batch, knowledge.critics, *self.critic_shape, actions)
        self.critics.trailing = TRAILING
        if self.actor_shape:
            self.actor = Actor(
                Network(knowledge.actor.copy(), *self.actor_shape, BATCH), actions, self.random
            )
            self.actor.temperature, self.actor.wanted_entropy = knowledge.temperature, ENTROPY
            self.actor.least_temperature = LEAST_TEMPERATURE
        weights = knowledge.actor if self.actor else knowledge.critics[0]
        self.behaviour.network = Network(weights, *(self.actor_shape or self.critic_shape), 1)
        self._use(knowledge.units)

    def _start_from(self, knowledge: Knowledge, first_round: int) -> None:
        self._load(knowledge)
        self.keeper, self.inherited = Keeper(knowledge), knowledge.units
        self.guide = None
        self.next_round = self.behaviour.due = first_round
        self.learnt_until = self.next_look = self.next_spell = 0
        self.informed = self.searching = self.own_episode = False
        self.behaviour.chance, self.behaviour.longest_hold = 1.0, 1

    # The `HeadStart` verbs that networks have.

    def set_policy(self, policy: Policy) -> None:
        policy = widened(policy)
        if isinstance(policy, Imitation):
            policy = replace(policy, features=self.problem.features, actions=self.problem.actions)
        if isinstance(policy, Imitation) or not isinstance(policy, NetworkPolicy):
            self.guide, self.behaviour.due = Guide(policy), 0
        elif policy.knowledge.units.count:
            self._start_from(policy.knowledge, INHERITED_STEPS)
            self.next_spell = TRUSTED_STEPS
            self._plan_exploring()

    def set_experience(self, solution: Solution) -> None:
        self.set_policy(solution.policy)
        if not self.guide:
            self.keeper.count_earlier(solution.episodes)

    def drop_prior(self) -> None:
        units = Units.unknown(self.problem.features.observations.width)
        self._start_from(
            Knowledge.blank(self.inputs.count, self.problem.actions, units, self.random), RANDOM_STEPS
        )
