"""`auto`: pick the kind of head start that the representation and the first steps allow."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from wellworn.arrays import Ints
from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.learners.linear.core import Agent
from wellworn.library import Task
from wellworn.policies.options import Options
from wellworn.policies.table import Table
from wellworn.transfer.dynamics import dynamics_of
from wellworn.transfer.idle_actions import IdleActions
from wellworn.transfer.lvq import Lvq
from wellworn.transfer.matching import relabelled, relabelling
from wellworn.transfer.method import Method
from wellworn.transfer.model_prior import ModelPrior
from wellworn.transfer.value_prior import ValuePrior

LOOKS = (12, 48, 192)  # the steps at which a hashed table is compared with the sources' tables
LEAST_SEEN, LEAST_OVERLAP = 6, 0.8  # of the states seen, for a source's model to apply
LEAST_EXPLAINED = 0.1


@dataclass
class _MatchedLvq(Lvq):
    matched: dict[str, Solution] = field(default_factory=dict)

    def sources_(self) -> dict[str, Solution]:
        return self.matched


@dataclass
class Auto(Method):
    """Tiles get values. A table gets models where its rows carry over, and prototypes where they do not."""

    reuses: ClassVar[bool] = True

    def start(self, agent: Agent) -> None:
        self._tasks = [task for task in self.library.shortlist() if len(task.solution.samples)]
        self._successful = [task for task in self._tasks if len(task.solution.traces)]
        self._looks: list[int] = []
        self._orders: dict[str, list[int]] = {}
        self._beside: list[IdleActions] = []
        self._adopt(agent, Method)
        tables = [task for task in self._tasks if isinstance(task.policy.coder, Table)]
        if agent.tiled and self._successful:
            self._adopt(agent, ValuePrior, tasks=self._successful)
        elif agent.tiled:
            self.notes.append("No earlier task had a successful episode, so nothing was reused.")
        elif tables and not agent.table.hashed:
            self._adopt(agent, ModelPrior, tasks=tables)
        else:
            self._looks = list(LOOKS)
            self._adopt(agent, IdleActions, tasks=self._successful)
        self._follow()

    def _adopt(self, agent: Agent, kind: type[Method], **settings: Any) -> None:
        self._strategy = kind(self.library, self.features, self.random, **settings)
        self._strategy.notes = self.notes
        self._strategy.start(agent)

    def _follow(self) -> None:
        self.wake_step = min([x.wake_step for x in (self._strategy, *self._beside)] + self._looks)
        self.wake_episode = self._strategy.wake_episode

    def revise(self, agent: Agent) -> None:
        for companion in self._beside:
            if agent.buffer.steps >= companion.wake_step:
                companion.revise(agent)
        if self._strategy.due(agent):
            self._strategy.revise(agent)
        if self._looks and agent.buffer.steps >= self._looks[0]:
            self._looks.pop(0)
            self._look(agent)
        self._follow()

    def _look(self, agent: Agent) -> None:
        seen = agent.table.states[: agent.table.count]
        tables = [task for task in self._tasks if isinstance(task.policy.coder, Table)]
        shared = [task for task in tables if task.policy.knows(seen).mean() >= LEAST_OVERLAP]
        if shared and (len(seen) >= LEAST_SEEN or not self._looks):
            self._looks, self._orders = [], {}
            if isinstance(self._strategy, IdleActions):
                # They stay aside under a model, so exploring is still cheap if that model fails.
                self._beside = [self._strategy]
            else:
                agent.start_table_from(None)
            self._adopt(agent, ModelPrior, tasks=shared)
            return
        if np.isnan(self.features(seen)).any():  # derived coordinates do not place unknown states
            return
        steps = agent.buffer.transitions()
        fits = {task.name: dynamics_of(task.solution).fit(steps) for task in self._successful}
        fits = {
            name: fit
            for name, fit in fits.items()
            if fit.explained > LEAST_EXPLAINED and not fit.rewards_differ
        }
        orders = {name: fit.order.tolist() for name, fit in fits.items()}
        if (
            isinstance(self._strategy, IdleActions)
            and self._strategy.count
            and 2 * len(fits) <= len(self._successful)
        ):
            return
        if orders != self._orders and (self._strategy.sources or not self._orders):
            self._orders = orders
            agent.start_table_from(None)
            renamed = {x.name: _renamed(x, fits[x.name].order) for x in self._successful if x.name in fits}
            self._adopt(agent, _MatchedLvq, matched=renamed)

    def stop(self, agent: Agent) -> None:
        strategy = self._strategy
        strategy.stop(agent)
        self.sources = strategy.sources
        orders = {name: np.array(order) for name, order in self._orders.items() if name in self.sources}
        self.notes += [relabelling(name, order) for name, order in orders.items() if relabelled(order)]
        if self.sources:
            kind = {
                ValuePrior: "values",
                ModelPrior: "models",
                _MatchedLvq: "pooled prototypes",
                IdleActions: "idle actions",
            }[type(strategy)]
            ranked = sorted(self.sources, key=self.sources.__getitem__, reverse=True)
            shares = ", ".join(f"{name!r} ({self.sources[name]:.0%})" for name in ranked[:3])
            others = f" and {len(ranked) - 3} more" if len(ranked) > 3 else ""
            self.notes.insert(0, f"Reused the {kind} of {shares}{others}.")
        elif not self.notes:
            self.notes.append("No earlier task fitted, so nothing was reused.")

    def finish(self, run: Run) -> None:
        if self.sources:
            self._strategy.finish(run)


def _renamed(task: Task, order: Ints) -> Solution:
    """The task as it would be with the new task's action names."""
    solution, policy = task.solution, task.policy
    if not relabelled(order):
        return solution
    policy = replace(
        policy, weights=policy.weights[:, order], allowed=policy.allowed[:, order], options=Options()
    )
    edges = solution.edges and replace(solution.edges, choices=np.argsort(order)[solution.edges.choices])
    return replace(solution, policy=policy, edges=edges)
