"""Textbook problems and generated ones, several with hidden improvements."""

from dataclasses import replace

import numpy as np

from ..exact import Exact
from ..family import Family
from ..mdp import from_arrays, tabulate


class RandomMDP(Family):
    """Each action leads to one of three states. A task jitters all chances and redraws a tenth of the pay."""

    states, branches = 30, 3

    def __init__(self, random):
        everywhere = np.tile(np.arange(self.states), (self.states, 4, 1))
        self.targets = random.permuted(everywhere, axis=2)[..., : self.branches]
        self.weights = random.exponential(size=self.targets.shape)
        self.pay = random.random((self.states, 4, 1))

    def related(self, random):
        weights = self.weights * random.lognormal(0, 0.3, self.weights.shape)
        pay = np.where(random.random(self.pay.shape) < 0.1, random.random(self.pay.shape), self.pay)
        chances, start = weights / weights.sum(axis=2, keepdims=True), np.full(self.states, 1 / self.states)
        return from_arrays((self.states,), chances, self.targets, pay, noise=0.2, start=start, limit=100)

    def prize(self, random):
        """The worst action of a state that is easy to reach now pays well."""
        before = self.related(random)
        state = np.bincount(before.next_state.ravel(), before.probability.ravel()).argmax()
        reward = before.reward.copy()
        reward[state, Exact(before).gaps[-1, state].argmax()] = self.states / 6
        return before, replace(before, reward=reward)


class DenseMDP(RandomMDP):
    """Any of 100 states can follow any action, which is the dearest case for a planner."""

    states = branches = 100


def river(forward=0.35, prize=1.0):
    def outcomes(place, right):
        if not right:
            return [(1.0, (place - 1,), 0.005 * (place == 0))]
        if place == 0:
            return [(0.6, (1,), 0.0), (0.4, (0,), 0.0)]
        if place == 5:
            return [(0.6, (5,), prize), (0.4, (4,), 0.0)]
        return [(forward, (place + 1,), 0.0), (0.95 - forward, (place,), 0.0), (0.05, (place - 1,), 0.0)]

    return tabulate((6,), 2, outcomes, starts=[(0,)], limit=200, rule=lambda place: 1)


class RiverSwim(Family):
    """A trifle downstream, and a prize against the current, whose strength differs."""

    def related(self, random):
        return river(random.uniform(0.25, 0.45))

    def prize(self, random):
        forward = random.uniform(0.25, 0.45)
        return river(forward, 0.0), river(forward)


def corridor(start=2, near=10.0, far=100.0):
    def outcomes(place, right):
        after = min(max(place + 2 * right - 1, 0), 11)
        yield 1.0, (after,), {0: near, 11: far}.get(after, -1.0), after in (0, 11)

    return tabulate((12,), 2, outcomes, starts=[(start,)], limit=100, rule=lambda place: 1)


class Corridor(Family):
    """A small prize at the near end, and a large one at the far end. The start and both prizes differ."""

    def related(self, random):
        return corridor(int(random.integers(1, 4)), random.uniform(8, 12), random.uniform(80, 120))

    def other_payoffs(self, task, random):
        return corridor(int(task.start.argmax()), near=100.0, far=10.0)

    def prize(self, random):
        start = int(random.integers(1, 4))
        return corridor(start, far=5.0), corridor(start)


class Bandit(Family):
    """Ten noisy arms, and one pull an episode. A task moves each arm's mean a little."""

    def __init__(self, random):
        self.means = random.normal(size=10)

    def _task(self, means):
        return from_arrays((1,), 1.0, 0, means[None, :, None], True, 1.0, start=np.ones(1), limit=1)

    def related(self, random):
        return self._task(random.normal(self.means, 0.2))

    def prize(self, random):
        means = random.normal(self.means, 0.2)
        return self._task(means), self._task(np.where(means == means.min(), means.max() + 1, means))


class Grid(Family):
    """Walk around a wall, through mud, to the far corner. Tasks differ in slip, and in some of the mud.

    A second exit, below the start, pays too little to be worth it.
    """

    has_goal = True
    SIDE, MOVES = 9, ((-1, 0), (0, 1), (1, 0), (0, -1))

    def __init__(self, random):
        self.wall, self.gap = int(random.integers(3, 6)), int(random.integers(6, 9))
        self.mud = random.random((self.SIDE, self.SIDE)) < 0.15

    def _draw(self, random):
        return random.uniform(0.05, 0.25), self.mud ^ (random.random(self.mud.shape) < 0.05)

    def _task(self, slip, mud, door=False, toll=0.0, second=1.0):
        exits = {(0, self.SIDE - 1): 50.0, (self.SIDE - 1, 0): second}

        def outcomes(row, column, action):
            for chance, turn in (1 - slip, 0), (slip / 2, 1), (slip / 2, 3):
                down, right = self.MOVES[(action + turn) % 4]
                cell = min(max(row + down, 0), self.SIDE - 1), min(max(column + right, 0), self.SIDE - 1)
                if cell[1] == self.wall and cell[0] != self.gap and not (door and cell[0] == 0):
                    cell = row, column
                cost = 1.0 + 2.0 * mud[cell] + toll * (cell == (0, self.wall))
                yield chance, cell, exits.get(cell, -cost), cell in exits

        return tabulate(mud.shape, 4, outcomes, starts=[(0, 0)], limit=200, reports_success=True)

    def related(self, random):
        return self._task(*self._draw(random))

    def other_payoffs(self, task, random):
        """The two exits swap their pay."""
        return replace(task, reward=np.where(task.terminated, 51.0 - task.reward, task.reward))

    def shortcut(self, random):
        drawn = self._draw(random)
        return self._task(*drawn), self._task(*drawn, door=True)

    def prize(self, random):
        drawn = self._draw(random)
        return self._task(*drawn), self._task(*drawn, second=80.0)

    def hazard(self, random):
        drawn = self._draw(random)
        return self._task(*drawn, door=True, toll=50.0), self._task(*drawn, door=True)


FAMILIES = {
    "random": RandomMDP,
    "dense": DenseMDP,
    "riverswim": RiverSwim,
    "corridor": Corridor,
    "bandit": Bandit,
    "grid": Grid,
}
