"""One seed of one family: its new task, and a library of each kind."""

from functools import cached_property
from zlib import crc32

import numpy as np

import wellworn as ww

from .exact import Exact
from .simulator import as_function, simulate

VISIBLE = ("payoffs", "scale", "sign")
BROKEN = ("failed", "half-learnt", "unrelated", "poor-rule")
HIDDEN = ("shortcut", "prize", "hazard")
KINDS = ("related", "mixed", "permuted", "lifetime", "rule", "log", *BROKEN, *VISIBLE, *HIDDEN)

SOURCES, REPEATS, LIFETIME = 5, 3, 30  # REPEATS counts the runs on the one task from before a change
FEWEST_SOURCE_STEPS, MOST_SOURCE_STEPS = 2_000, 100_000
LOG_EPISODES, LOG_STEPS = 20, 1_000  # a log has at least both


class Case:
    """Each draw has a generator of its own, so that no result depends on which other kinds are run."""

    def __init__(self, family, seed, horizon=None):
        self.seed, self.horizon = seed, horizon
        self.family = family(self._random("world"))
        self.usual = Exact(self.family.related(self._random("task")))
        self._runs, self._changes = {}, {}

    def _random(self, purpose, index=0):
        return np.random.default_rng([self.seed, crc32(purpose.encode()), index])

    def offers(self, kind):
        if kind in HIDDEN:
            return hasattr(self.family, kind)
        if kind == "payoffs":
            return self._other_payoffs is not None
        return {"rule": self.usual.mdp.rule is not None, "failed": self.family.has_goal}.get(kind, True)

    def task(self, kind):
        """The new task, solved. Only hidden improvements have one of their own."""
        return self.change(kind)[1] if kind in HIDDEN else self.usual

    def change(self, kind):
        """The solved tasks before and after a hidden improvement."""
        if kind not in self._changes:
            self._changes[kind] = [Exact(x) for x in getattr(self.family, kind)(self._random(kind))]
        return self._changes[kind]

    def fill(self, library, kind):
        task = self.usual.mdp
        if kind in ("rule", "poor-rule"):
            rule = task.rule if kind == "rule" else self._poor_rule()
            library.add_policy(as_function(task, rule), simulate(task), seed=self.seed)
        elif kind == "log":
            library.add_episodes(self._log(), env=simulate(task))
        elif kind == "lifetime":
            for index in range(LIFETIME):
                random = self._random(kind, index)
                library.add(_learn(self.family.related(random), random, self._steps(3), library=library))
        else:
            for source in self._sources(kind):
                if source not in self._runs:
                    self._runs[source] = self._source(*source)
                library.add(self._runs[source])

    def _sources(self, kind):
        if kind == "mixed":
            sources = [("related", 0), ("permuted", 0), ("permuted", 1), ("unrelated", 0), ("unrelated", 1)]
            return [sources[index] for index in self._random(kind).permutation(SOURCES)]
        return [(kind, index) for index in range(REPEATS if kind in VISIBLE + HIDDEN else SOURCES)]

    def _source(self, kind, index):
        random = self._random(f"{kind} source", index)
        task = self._earlier_task(kind, random)
        if kind == "failed":
            return self._failure(task, random)
        return _learn(
            task, random, max(1, self.horizon.steps // 2) if kind == "half-learnt" else self._steps(10)
        )

    def _earlier_task(self, kind, random):
        if kind in HIDDEN:
            return self.change(kind)[0].mdp
        if kind == "payoffs":
            return self._other_payoffs
        if kind in ("scale", "sign"):
            return self.usual.mdp.scaled(-1.0 if kind == "sign" else 0.01 if self.seed % 2 else 100.0)
        if kind == "unrelated":
            return self.family.unrelated(random)
        task = self.family.related(random)
        return task.with_permuted_controls(random) if kind == "permuted" else task

    def _steps(self, horizons):
        return min(max(horizons * self.horizon.steps, FEWEST_SOURCE_STEPS), MOST_SOURCE_STEPS)

    @cached_property
    def _other_payoffs(self):
        return self.family.other_payoffs(self.usual.mdp, self._random("payoffs"))

    def _failure(self, task, random):
        """The unluckiest of three runs, stopped just before its first success."""
        tries = []
        for seed in random.integers(2**31, size=3).tolist():
            ww.learn(env := simulate(task), steps=self.horizon.steps, seed=seed)
            tries.append((env.unwrapped.first_success or self.horizon.steps, seed))
        steps, seed = max(tries)
        return ww.learn(simulate(task), steps=max(1, steps - 1), seed=seed)

    def _poor_rule(self):
        """Always one action, where it is allowed: the best such rule that gets under half of the way."""
        mask = self.usual.mdp.mask
        rules = [np.where(mask[:, action], action, mask.argmax(axis=1)) for action in range(mask.shape[1])]
        scores = np.array([self.usual.score(rule) for rule in rules])
        return rules[
            np.where(scores < 0.5, scores, -np.inf).argmax() if scores.min() < 0.5 else scores.argmin()
        ]

    def _log(self):
        """Episodes of the good rule, or of the best policy where no rule is natural."""
        task = self.usual.mdp
        act = as_function(task, self.usual.best_policy if task.rule is None else task.rule)
        env, random, episodes, total = simulate(task), self._random("log"), [], 0
        while len(episodes) < LOG_EPISODES or total < LOG_STEPS:
            observations, steps = [env.reset(seed=int(random.integers(2**31)))[0]], []
            while not steps or not any(steps[-1][2:]):
                action = act(observations[-1])
                observation, reward, terminated, truncated, _ = env.step(action)
                observations.append(observation)
                steps.append((action, reward, terminated, truncated))
            columns = zip(
                ("actions", "rewards", "terminations", "truncations"), zip(*steps, strict=True), strict=True
            )
            episodes.append({"observations": np.array(observations)} | {x: np.array(y) for x, y in columns})
            total += len(steps)
        return episodes


def _learn(task, random, steps, **settings):
    return ww.learn(simulate(task), steps=steps, seed=int(random.integers(2**31)), **settings)
