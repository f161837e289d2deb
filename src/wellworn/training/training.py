"""All that a run holds besides its env. A copy of it goes on exactly as the original would."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any, Protocol, Self

import numpy as np

from wellworn import rng
from wellworn.core.counts import Edges
from wellworn.core.events import Event, Kind
from wellworn.core.experience import rank_by_return
from wellworn.core.protocols import Learner, Method, Problem, Review
from wellworn.core.replay import NEVER, TimeStep
from wellworn.core.run import Run
from wellworn.core.solution import Solution, Source
from wellworn.interrupts import held_interrupts
from wellworn.learners.family.learner import FamilyLearner
from wellworn.learners.imitation.learner import SelfImitation
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.linear.stepping import STALLED
from wellworn.learners.neural.learner import NeuralLearner
from wellworn.learners.representation import Coder, better_coder, next_review
from wellworn.learners.sweeping.learner import Sweeping
from wellworn.learners.temporal import QLearning, Sarsa
from wellworn.policies.table import Table
from wellworn.policies.tiles import Tiles
from wellworn.spaces.conventions import DEFAULT_EPISODE_LIMIT
from wellworn.training.explorer import Turns
from wellworn.training.imitating import Watch
from wellworn.training.outside import Fixed, Outside, imitated

LEARNERS: dict[str, type] = {"q": QLearning, "sarsa": Sarsa, "sweeping": Sweeping}


class Driven(Protocol):
    """A learner as a run sees it. `action` is the code of its next one, or RESET between episodes."""

    name: str
    gamma: float

    @property
    def action(self) -> int: ...

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        """What takes a reward and flags and gives a code, and what turns a code into the env's action."""

    def respond(self, step: TimeStep) -> Any:
        """Finish a step at which the stepper stalled."""

    def absorb(self, last: int = NEVER) -> None:
        """Learn from the `last` time steps, which another took."""

    def catch_up(self) -> None:
        """Learn again what a change of head start has undone."""

    def result(self) -> tuple[Any, Edges | None]: ...
    def conclusions(self) -> list[Event]: ...


class Training:
    """`learner` is the one whose policy counts. `actor` chooses the actions: the same, or for a while the
    explorer or a fixed policy, whose steps the learner absorbs afterwards."""

    learner: Driven
    actor: Driven

    def __init__(
        self,
        problem: Problem,
        method: Method,
        sources: list[Source],
        start: Coder | Learner | None,  # None for networks
        seed: np.random.SeedSequence,
    ) -> None:
        self.problem, self.buffer, self.method, self.sources = problem, problem.buffer, method, sources
        self.random, self.start = rng.new_state(seed), start
        self.fallback: Coder | None = None  # for when networks were chosen only for the sources' sake
        self.env: Any = None
        self.success: Callable[..., bool] | None = None
        self.earlier: Solution | None = None  # the stored task that this goes on from
        self.reports_success, problem.helped = False, bool(sources)
        self.turns: Turns | None = None
        self.explorer: Driven | None = None
        self.method_review, self.coder_review = Review(), NEVER
        self.handed_at = self.explored_until = 0  # in entries of the buffer
        self.watch = Watch(problem)

    def copy(self) -> Self:
        shared = (self.env, self.success, self.problem.features)
        return deepcopy(self, {id(thing): thing for thing in shared})

    def begin(self) -> None:
        """Once the first state is in the buffer."""
        with held_interrupts():
            if self.watch.imitates:
                self._start_imitation()
            elif self.start is None:
                self._start_networks()
            elif isinstance(self.start, Table | Tiles):
                self._start_learner(self.start)
            else:
                self.actor = self.learner = Outside(self.start, self.problem)
                if self.problem.helped:
                    self.method_review = self.method.start(self.start, self.sources, self.problem)  # type: ignore[arg-type]
                self.actor.respond(self.buffer.step)
            self.schedule()

    def _start_networks(self) -> None:
        """They get no explorer: its networks would double the cost, and learn little from so few steps."""
        kind = FamilyLearner if self.problem.helped else NeuralLearner
        self._start_without_explorer(kind(self.problem, self.random))

    def _start_imitation(self) -> None:
        """It needs no explorer, as it plays blind episodes of its own."""
        learner = SelfImitation(self.problem, self.random, self._is_judged)
        self.turns, self.explorer, self.coder_review = None, None, NEVER
        self.problem.helped, self.method_review = bool(self.sources), Review()
        self._start_without_explorer(learner)

    def _start_without_explorer(self, learner: Driven) -> None:
        self.actor = self.learner = learner
        if self.problem.helped:
            self.method_review = self.method.start(self._head_start, self.sources, self.problem)
        self.learner.absorb()

    def _is_judged(self) -> bool:
        return bool(self.success or self.reports_success)

    def _change_learner(self) -> None:
        if self.watch.imitates:
            self._start_imitation()
        elif not isinstance(self.start, Table | Tiles):
            self._start_networks()
        else:
            self._start_learner(self.start)
            if next_review(self.problem.features.observations, self.problem.settings, 0) < NEVER:
                self._review_coder()

    def _start_learner(self, coder: Coder) -> None:
        problem, method, name = self.problem, self.method, self.problem.settings.learner
        name = name if name != "auto" else "sarsa" if isinstance(coder, Tiles) else "sweeping"
        learner = self.actor = self.learner = (LEARNERS | dict(method.learners))[name](
            problem, coder, self.random
        )
        self.coder_review = next_review(problem.features.observations, problem.settings, self.buffer.steps)
        self.explorer, self.explored_until = None, 0
        if problem.helped:
            self.method_review = method.start(learner, self.sources, problem)
            wait = max(learner.explorer_wait(), method.explorer_wait)
            self.turns = self.turns or (Turns(self.buffer, wait) if method.explores else None)
            self._heed_method()
        learner.absorb()

    def _heed_method(self) -> None:
        if not self.problem.helped:
            self.method_review, self.turns, self.explorer = Review(), None, None
            self._head_start.drop_prior()
            if coder := self.fallback:
                self.fallback = None
                self._start_learner(coder)
                self._review_coder()

    @property
    def _head_start(self) -> Any:
        return self.learner.learner if isinstance(self.learner, Outside) else self.learner

    def attend(self, outcome: int) -> int:
        """Finish a step that compiled code handed back, and do what is due. Returns the actor's action."""
        with held_interrupts():
            if outcome == STALLED:
                self.actor.respond(self.buffer.step)
            if self.turns and self.turns.running and self.turns.ends():
                self._end_turn()
            if self.actor is self.learner:
                self._review()
            self.schedule()
        return self.actor.action

    def _review(self) -> None:
        if self.watch.changes(self.learner, self._is_judged()):
            self._change_learner()
        buffer, review = self.buffer, self.method_review
        if buffer.steps >= review.step or buffer.episodes >= review.episode:
            self.method_review = self.method.review(self._head_start, self.problem)
            self._heed_method()
        if buffer.steps >= self.coder_review:
            self._review_coder()
        self.learner.catch_up()
        if self.turns and not self._head_start.has_head_start() and self.method_review == Review():
            self.turns = self.explorer = None
        if self.turns and self.turns.begins():
            self._begin_turn()

    def _review_coder(self) -> None:
        assert isinstance(self.learner, LinearLearner)
        observations, settings = self.problem.features.observations, self.problem.settings
        self.coder_review = next_review(observations, settings, self.buffer.steps)
        if tiles := better_coder(self.learner.coder, observations, settings, self.buffer.transitions()):
            self._start_learner(tiles)

    def schedule(self) -> None:
        buffer = self.buffer
        buffer.make_room()
        reviews = [Review(episode=len(buffer.results))]
        if self.actor is self.learner:
            reviews += [self.method_review, Review(self.coder_review, self.watch.due)]
        if self.turns and (self.actor is self.learner or self.turns.running):
            reviews.append(self.turns.review)
        buffer.due_step, buffer.due_episode = min(x.step for x in reviews), min(x.episode for x in reviews)

    def _begin_turn(self) -> None:
        self.explorer = self.explorer or self._head_start.unaided(LEARNERS, self.random)
        self.explorer.absorb(self.buffer.recorded - self.explored_until + 1)
        self.actor, self.handed_at = self.explorer, self.buffer.recorded

    def _end_turn(self) -> None:
        assert self.turns
        self.explored_until = self.buffer.recorded
        # A model takes in whatever the explorer finds. Values that came from elsewhere may never.
        if self.turns.has_overtaken():
            text = "exploring without the library earned more than following it, and took over."
            self.problem.let_go(Kind.OVERTAKEN, text)
            self.learner, self.method_review, self.turns, self.explorer = self.actor, Review(), None, None
        else:
            self.take_back()

    def hand_to(self, policy: Any) -> None:
        """Between episodes: let a fixed policy play, until `take_back`."""
        with held_interrupts():
            if self.turns and self.turns.running:
                self.turns.end()
                self._end_turn()
            self.actor, self.handed_at = Outside(Fixed(policy), self.problem), self.buffer.recorded
            self.schedule()

    def take_back(self) -> None:
        if self.actor is not self.learner:
            self.learner.absorb(self.buffer.recorded - self.handed_at + 1)
        self.actor = self.learner
        self.schedule()

    def policy(self) -> Any:
        return self._finished().learner.result()[0]

    def _finished(self) -> Self:
        """Itself, or a copy that has done what would otherwise wait for more steps."""
        watching = isinstance(self.learner, LinearLearner) and not self.learner.tiled
        watching = watching and self.coder_review < NEVER and self.buffer.steps > 0
        if self.actor is self.learner and not watching:
            return self
        twin = self.copy()
        twin.take_back()
        if watching:
            twin._review_coder()
        return twin

    def run(self) -> Run:
        """The run so far. It keeps this very object, which must then take no more steps."""
        final = self._finished()
        (policy, model), problem, learner = final.learner.result(), final.problem, final.learner
        episodes, ranked = self.buffer.episode_table(), not self._is_judged()
        if ranked:
            episodes["success"] = rank_by_return(episodes["return"])
        run = Run(
            policy=policy,
            episodes=episodes,
            steps=self.buffer.steps,
            method=self.method.name,
            learner=learner.name,
            gamma=learner.gamma,
            env=self.env,
            buffer=self.buffer,
            training=self,
            model=model,
            imitation=imitated if isinstance(learner, Outside) else None,
            earlier=self.earlier,
            sources=learner.shares() if isinstance(learner, SelfImitation) else dict(problem.shares),
            events=[*problem.events, *learner.conclusions()],
            ranked=ranked,
        )
        final.method.finish(run)
        run.events += self._remarks(episodes, ranked)
        return run

    def _remarks(self, episodes: np.ndarray, ranked: bool) -> list[Event]:
        remarks = []
        if ranked and len(episodes):
            text = 'There was no success= and no info["is_success"], so episodes were ranked by return.'
            remarks.append(Event(Kind.RANKED, text))
        if not episodes["success"].any():
            text = "No episode succeeded, so this run yields no skills. Learn for longer, or pass success=."
            remarks.append(Event(Kind.NO_SUCCESS, text))
        if (
            self.buffer.episode_limit == DEFAULT_EPISODE_LIMIT
            and (episodes["steps"] == DEFAULT_EPISODE_LIMIT).any()
        ):
            remarks.append(
                Event(Kind.CUT, f"Episodes were cut at max_episode_steps={DEFAULT_EPISODE_LIMIT}.")
            )
        return remarks
