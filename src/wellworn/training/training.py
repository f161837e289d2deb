"""All that a run holds besides its env. A copy of it goes on exactly as the original would."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, Self

import numpy as np
from numba import types

from wellworn import rng
from wellworn.core.events import Event, Kind
from wellworn.core.experience import rank_by_return
from wellworn.core.protocols import Learner, Method, Problem, Review
from wellworn.core.replay import NEVER
from wellworn.core.run import Run
from wellworn.core.solution import Solution, Source
from wellworn.interrupts import held_interrupts
from wellworn.kernels.structs import entry
from wellworn.learners.linear.learner import LinearLearner
from wellworn.learners.linear.stepping import STALLED, advance
from wellworn.learners.linear.temporal import QLearning, Sarsa
from wellworn.learners.representation import Coder, better_coder, next_review
from wellworn.learners.sweeping.learner import Sweeping
from wellworn.policies.table import Table
from wellworn.policies.tiles import Tiles
from wellworn.spaces.conventions import DEFAULT_EPISODE_LIMIT
from wellworn.training.explorer import Turns
from wellworn.training.outside import Fixed, Outside, imitated

LEARNERS = {"q": QLearning, "sarsa": Sarsa, "sweeping": Sweeping}


class Training:
    """`learner` is the one whose policy counts. `actor` chooses the actions: the same, or for a while the
    explorer or a fixed policy, whose steps the learner absorbs afterwards."""

    learner: LinearLearner | Outside
    actor: LinearLearner | Outside

    def __init__(
        self,
        problem: Problem,
        method: Method,
        sources: list[Source],
        start: Coder | Learner,
        seed: np.random.SeedSequence,
    ) -> None:
        self.problem, self.buffer, self.method, self.sources = problem, problem.buffer, method, sources
        self.random, self.start = rng.new_state(seed), start
        self.env: Any = None
        self.success: Callable[..., bool] | None = None
        self.earlier: Solution | None = None  # the stored task that this goes on from
        self.reports_success, self.turns, problem.helped = False, None, bool(sources)
        self.explorer: LinearLearner | None = None
        self.method_review, self.coder_review = Review(), NEVER
        self.handed_at = self.explored_until = 0  # in entries of the buffer

    def copy(self) -> Self:
        shared = (self.env, self.success, self.problem.features)
        return deepcopy(self, {id(thing): thing for thing in shared})

    def begin(self) -> None:
        """Once the first state is in the buffer."""
        with held_interrupts():
            if isinstance(self.start, Table | Tiles):
                self._start_learner(self.start)
            else:
                self.actor = self.learner = Outside(self.start, self.problem)
                if self.problem.helped:
                    self.method_review = self.method.start(self.start, self.sources, self.problem)  # type: ignore[arg-type]
                self.actor.respond(self.buffer.step)
            self.schedule()

    def _new_learner(self, coder: Coder, classes: Any) -> LinearLearner:
        name = self.problem.settings.learner
        name = name if name != "auto" else "sarsa" if isinstance(coder, Tiles) else "sweeping"
        return classes[name](self.problem, coder, self.random)  # type: ignore[no-any-return]

    def _start_learner(self, coder: Coder) -> None:
        problem, method = self.problem, self.method
        learner = self.actor = self.learner = self._new_learner(coder, LEARNERS | dict(method.learners))
        self.coder_review = next_review(problem.features.observations, problem.settings, self.buffer.steps)
        self.explorer, self.explored_until = None, 0
        if problem.helped:
            self.method_review = method.start(learner, self.sources, problem)
            self.turns = self.turns or (Turns(self.buffer) if method.explores else None)
            self._heed_method()
        learner.absorb()

    def _heed_method(self) -> None:
        if not self.problem.helped:
            self.method_review, self.turns, self.explorer = Review(), None, None
            self._head_start.drop_prior()

    @property
    def _head_start(self) -> Any:
        return self.learner.learner if isinstance(self.learner, Outside) else self.learner

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        """The present actor's step, and what turns its answer into the env's action."""
        actor, actions = self.actor, self.problem.actions
        if isinstance(actor, Outside):
            return actor.advance, actor.decode
        compiled = partial(entry(advance, type(actor), types.float64, types.int64), actor)
        return compiled, actions.__getitem__ if actions.first is None else actions.first.__add__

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
        buffer, review = self.buffer, self.method_review
        if buffer.steps >= review.step or buffer.episodes >= review.episode:
            self.method_review = self.method.review(self._head_start, self.problem)
            self._heed_method()
        if buffer.steps >= self.coder_review:
            self._review_coder()
        if isinstance(self.learner, LinearLearner) and self.learner.behind:
            self.learner.absorb()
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
            reviews += [self.method_review, Review(step=self.coder_review)]
        if self.turns and (self.actor is self.learner or self.turns.running):
            reviews.append(self.turns.review)
        buffer.due_step, buffer.due_episode = min(x.step for x in reviews), min(x.episode for x in reviews)

    def _begin_turn(self) -> None:
        assert isinstance(self.learner, LinearLearner)
        if self.explorer is None:
            coder = self.learner.tiles if self.learner.tiled else Table(self.problem.features.observations)
            self.explorer = self._new_learner(coder, LEARNERS)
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
        if self.actor is not self.learner and isinstance(self.learner, LinearLearner):
            self.learner.absorb(self.buffer.recorded - self.handed_at + 1)
        self.actor = self.learner
        self.schedule()

    def policy(self) -> Any:
        return self._finished()._result()[0]

    def _result(self) -> tuple[Any, Any]:
        return (
            (self.learner.learner.policy(), None)
            if isinstance(self.learner, Outside)
            else self.learner.result()
        )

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
        (policy, model), problem, learner = final._result(), final.problem, final.learner
        episodes, ranked = self.buffer.episode_table(), not (self.success or self.reports_success)
        if ranked:
            episodes["success"] = rank_by_return(episodes["return"])
        built_in = isinstance(learner, LinearLearner)
        run = Run(
            policy=policy,
            episodes=episodes,
            steps=self.buffer.steps,
            method=self.method.name,
            learner=learner.name if isinstance(learner, LinearLearner) else type(learner.learner).__name__,
            gamma=learner.gamma if isinstance(learner, LinearLearner) else problem.settings.gamma,
            env=self.env,
            buffer=self.buffer,
            training=self,
            model=model,
            imitation=None if built_in else imitated,
            earlier=self.earlier,
            skills=learner.skills if isinstance(learner, LinearLearner) else (),
            sources=dict(problem.shares),
            events=[*problem.events, *(learner.conclusions() if isinstance(learner, LinearLearner) else ())],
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
