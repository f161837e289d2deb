"""`auto`: the kind of head start that the learner and the first steps allow."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from wellworn.arrays import Ints
from wellworn.core.events import Event, Kind
from wellworn.core.matching import matching_events
from wellworn.core.protocols import HeadStart, Method, Problem, Review, Shelf, Values
from wellworn.core.run import Run
from wellworn.core.solution import Source
from wellworn.errors import WellwornError
from wellworn.policies.policy import FOREST, NETWORK
from wellworn.policies.table import TablePolicy
from wellworn.policies.tiles import TilePolicy
from wellworn.transfer.dynamics import dynamics_of
from wellworn.transfer.family_prior import FamilyPrior, modelled_sources
from wellworn.transfer.fine_tuning import FineTuning
from wellworn.transfer.ilpss import Ilpss
from wellworn.transfer.lvq import PooledPrototypes, pooled_prototypes
from wellworn.transfer.promise import Promise
from wellworn.transfer.relatives import LAST_FADING, Guided, Optimistic, Widened, from_relatives
from wellworn.transfer.stages import taught_stages
from wellworn.transfer.value_prior import ValuePrior

LOOKS = (12, 48, 192)  # the steps at which the states seen are compared with the sources'
LEAST_OVERLAP = 0.5  # of those states with one source's, for models to be enough
LEAST_EXPLAINED = 0.1


@dataclass
class Auto(Method):
    """A learner that plans gets the sources' models, or prototypes where their states do not recur here.
    Networks get a model of the family, and a forest imitates. Any other learner gets the sources' values, or
    their skills if they taught different stages. Tasks in other states give what their named parts allow."""

    name: ClassVar[str] = "auto"
    explores = True
    _staged = None  # the method that runs options, and its sources, where the evidence is for them

    match_actions: bool = True
    move_to_networks: bool = True

    def __post_init__(self) -> None:
        for name in "match_actions", "move_to_networks":
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise WellwornError(f"{name}={value!r} is not usable: give True or False.")
        self._reused, self._orders = "", dict[str, Ints]()
        self._values: ValuePrior | FamilyPrior | FineTuning | Widened | Guided | Ilpss | None = None
        self._promise: Promise | None = None
        self._prototypes: PooledPrototypes | None = None

    def suits_networks(self) -> bool:
        return True

    def suits_imitation(self) -> bool:
        return True

    def choose_sources(self, shelf: Shelf, problem: Problem, random: np.random.Generator) -> list[Source]:
        """Tasks in the same states have more to give than those that only share named parts."""
        listed = [source for source in shelf.shortlist() if len(source.solution.samples)]
        if any(not x.foreign and x.policy.kind != FOREST for x in listed):
            listed = [source for source in listed if not source.foreign]
            if len(listed) > 1 and all(isinstance(x.policy, TilePolicy) for x in listed):
                options = Ilpss()
                stages = options.choose_sources(shelf, problem, random)
                self._staged = (options, stages) if taught_stages(stages, options.skills, problem) else None
            self.models_family = self.move_to_networks and not self._staged  # options need tiles
            return listed
        return [x for x in [*shelf.relatives(), *listed] if len(x.solution.traces)]

    def start(self, learner: HeadStart, sources: list[Source], problem: Problem) -> Review:
        self.__post_init__()
        problem.shares = {}
        if learner.kind == FOREST:
            self._reused = "successes"
            learner.set_lessons(sources)
            return Review()
        if not (native := [x for x in sources if not x.foreign and x.policy.kind != FOREST]):
            relatives = self._values = from_relatives(sources, learner, problem)
            review, self._reused = relatives.start(learner, problem), relatives.reused
            # Optimism rules nothing out until it has led to a success or been dropped.
            self.explorer_wait = LAST_FADING * isinstance(relatives, Optimistic)
            return review
        self._sources = sources = native
        self._successful = [source for source in sources if len(source.solution.traces)]
        if self._staged and learner.kind == "tiles":
            self._reused, (self._values, stages) = "skills", self._staged
            return self._values.start(learner, stages, problem)
        if learner.kind == NETWORK:
            family = modelled_sources(sources, problem)
            self._reused = "experience" if family else "policy"
            self._values = FamilyPrior(family, self.match_actions) if family else FineTuning(sources)
            return self._values.start(learner, problem)
        if learner.plans:
            self._reused = "models"
            learner.set_models(sources, self.match_actions)
            return self._next_look(problem)
        if not self._successful:
            problem.let_go(Kind.NOTHING_TO_REUSE, "no earlier task had a success, so nothing was reused.")
            return Review()
        self._reused, self._values = "values", ValuePrior(self._successful, self.match_actions)
        return self._values.start(learner, problem)

    def _next_look(self, problem: Problem) -> Review:
        return next((Review(step=step) for step in LOOKS if step > problem.steps), Review())

    def review(self, learner: HeadStart, problem: Problem) -> Review:
        if self._values:
            return self._values.review(learner, problem)
        if problem.steps <= LOOKS[-1]:
            self._look(learner, problem)
        look = self._next_look(problem)
        return replace(look, episode=self._promise.review(problem).episode) if self._promise else look

    def _look(self, learner: HeadStart, problem: Problem) -> None:
        """Where no source knows the states here, prototypes generalise from those that moved alike."""
        steps = problem.transitions().indexed(problem.actions)
        seen = np.unique(steps.next_states, axis=0)
        tables = [x.policy for x in self._sources if isinstance(x.policy, TablePolicy)]
        if any(policy.knows(seen).mean() >= LEAST_OVERLAP for policy in tables):
            return
        if np.isnan(problem.features(seen)).any():  # derived coordinates do not place unknown states
            return
        learnt = [source for source in self._successful if not source.demonstration]
        fits = {x.name: dynamics_of(x.solution).fit(steps, self.match_actions) for x in learnt}
        orders = {name: fit.order for name, fit in fits.items() if fit.explained > LEAST_EXPLAINED}
        if not orders or {x: y.tolist() for x, y in orders.items()} == {
            x: y.tolist() for x, y in self._orders.items()
        }:
            return
        fitting = [source for source in learnt if source.name in orders]
        prototypes = pooled_prototypes([x.solution for x in fitting], problem.features, list(orders.values()))
        if prototypes:
            self._promise = self._promise or Promise(fitting, problem)
            self._reused, self._prototypes, self._orders = "pooled prototypes", prototypes, orders
            learner.set_models(())
            learner.set_values(Values(prototypes, seen))
            problem.shares = dict.fromkeys(orders, 1 / len(orders))

    def finish(self, run: Run) -> None:
        if isinstance(self._values, Ilpss):
            return self._values.finish(run)
        if not run.sources:
            return
        ranked = sorted(run.sources, key=run.sources.__getitem__, reverse=True)
        shares = ", ".join(f"{name!r} ({run.sources[name]:.0%})" for name in ranked[:3])
        others = f" and {len(ranked) - 3} more" if len(ranked) > 3 else ""
        run.events.insert(0, Event(Kind.REUSED, f"Reused the {self._reused} of {shares}{others}."))
        run.events += matching_events(self._values.orders if self._values else self._orders)
        if self._prototypes and isinstance(run.policy, TablePolicy):
            run.policy = replace(run.policy, fallback=self._prototypes.prototypes)
