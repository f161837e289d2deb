"""From a user's keywords to a `Training`: a fresh one, or one that goes on from an earlier run."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from wellworn.arrays import Floats
from wellworn.core.events import Kind
from wellworn.core.protocols import Learner, Method, Problem
from wellworn.core.replay import NEVER, ReplayBuffer
from wellworn.core.run import Run
from wellworn.core.settings import LEARNERS, Settings
from wellworn.core.solution import Source
from wellworn.errors import WellwornError, check_functions, unknown, whole_number
from wellworn.learners.representation import Coder, first_coder
from wellworn.library import Library, Task
from wellworn.policies.policy import FOREST, NETWORK
from wellworn.policies.tiles import TilePolicy
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import episode_limit
from wellworn.spaces.description import describe
from wellworn.spaces.features import Features, choose_features, offered_features
from wellworn.spaces.flat import Observations
from wellworn.training.choosing import (
    may_use_networks,
    networks_suit,
    on_grid,
    suits_family_model,
    worth_following,
)
from wellworn.training.imitating import Watch, may_imitate
from wellworn.training.training import Training
from wellworn.transfer import method_class
from wellworn.transfer.resuming import Resuming
from wellworn.transfer.skill_method import SkillMethod

DEFAULT_GAMMA = Settings().gamma  # compared by identity, so that a 0.99 that was typed counts as given
_OTHER_KEYWORDS = ("steps", "episodes", "library", "method", "seed", "resume", "until", "callback", "sources")


def split_seed(seed: int | None) -> tuple[np.random.SeedSequence, np.random.SeedSequence, int]:
    """The learner's, the method's and the env's."""
    learner, method, env = np.random.SeedSequence(None if seed is None else whole_number("seed", seed)).spawn(
        3
    )
    return learner, method, int(env.generate_state(1)[0])


@dataclass
class Setup:
    """Making one refuses all that can be refused before the env has shown a state."""

    observation_space: Any
    action_space: Any
    env: Any
    library: Library | None
    method: Any
    learner: Any
    gamma: float
    success: Callable[..., bool] | None
    features: Callable[[Any], Any] | None
    seed: int | None
    action_grid: int | None
    max_episode_steps: int | None
    resume: Run | Task | None
    sources: Iterable[str] | None
    keywords: dict[str, Any]

    def __post_init__(self) -> None:
        check_functions(success=self.success, features=self.features)
        self.features = self.features or offered_features(self.env)
        if not isinstance(self.library, Library | None):
            raise WellwornError(f"library={self.library!r} is not a library. Pass ww.Library(path).")
        if not isinstance(self.resume, Run | Task | None):
            raise WellwornError(f"resume={self.resume!r:.200} is no run. Pass a Run, or library.task(name).")
        if self.sources is not None and self.library is None:
            raise WellwornError(f"sources={self.sources!r:.200} names tasks of a library. Pass library= too.")
        self.learner_seed, self.method_seed, self.env_seed = split_seed(self.seed)
        self.observations, space = Observations(describe(self.observation_space)), describe(self.action_space)
        self.actions = Actions(space, self._grid(space) if self.action_grid is None else self.action_grid)
        self.limit = NEVER
        if self.env is not None or self.max_episode_steps is not None:
            self.limit = episode_limit(self.env, self.max_episode_steps)
        if self.resume is not None:
            self._check_spaces()
        if isinstance(self.resume, Run):
            self._check_same_settings(self.resume.training)
        else:
            self._choose()

    def _resumed_spaces(self) -> tuple[Observations, Actions]:
        if isinstance(self.resume, Run):
            return self.resume.training.problem.features.observations, self.resume.training.problem.actions
        assert self.resume
        return self.resume.policy.spaces()

    def _grid(self, space: Any) -> int | None:
        if self.resume is not None:
            actions = self._resumed_spaces()[1]
            return actions.grid if actions.listed else None
        return self.library.grid_for(space, self.observations.space) if self.library else None

    def _check_spaces(self) -> None:
        theirs, ours = tuple(map(str, self._resumed_spaces())), (str(self.observations), str(self.actions))
        if theirs != ours:
            raise WellwornError(
                f"resume= has observations {theirs[0]} and actions {theirs[1]}, but this task has "
                f"observations {ours[0]} and actions {ours[1]}. Resume on the env that it was learnt on."
            )

    def _check_same_settings(self, training: Training) -> None:
        settings = training.problem.settings
        had = {**vars(training.method), **vars(settings), "method": training.method.name}
        named = {"method": self.method, "learner": self.learner}
        given: dict[str, Any] = {
            name: value for name, value in named.items() if isinstance(value, str) and value != "auto"
        }
        given |= self.keywords | ({} if self.gamma is DEFAULT_GAMMA else {"gamma": self.gamma})
        if had["learner"] == "auto":
            had["learner"] = training.learner.name
        for name, value in given.items():
            if name not in had:
                raise unknown("setting", name, [*_OTHER_KEYWORDS, *vars(settings)])
            if had[name] != value:
                raise WellwornError(
                    f"{name}={value!r} differs from the resumed run's {had[name]!r}, and a run keeps its "
                    "settings. Leave it out, or add the run to a library and learn anew from that."
                )

    def _choose(self) -> None:
        """Make the method and the learner's settings."""
        own = not isinstance(self.learner, str)
        if own and (isinstance(self.learner, type) or not isinstance(self.learner, Learner)):
            raise WellwornError(
                f"learner={self.learner!r:.200} is no learner. Name one of {', '.join(LEARNERS)}, or pass an "
                "object with respond(step) and policy()."
            )
        kind = None if isinstance(self.method, Method) else method_class(self.method)
        theirs = [field.name for field in fields(kind) if field.init] if kind else []
        ours = [field.name for field in fields(Settings)]
        for name in self.keywords.keys() - {*ours, *theirs}:
            raise unknown("setting", name, [*_OTHER_KEYWORDS, *ours, *theirs])
        chosen = {name: value for name, value in self.keywords.items() if name in theirs}
        self.transfer: Method = kind(**chosen) if kind else deepcopy(self.method)
        chosen = {name: value for name, value in self.keywords.items() if name in ours}
        self.settings = self.transfer.prescribe(
            Settings("auto" if own else self.learner, self.gamma, **chosen)
        )
        if isinstance(self.resume, Task):
            self._adopt(self.resume)
        self.networks = not own and may_use_networks(
            self.settings, self.transfer, self.action_grid is not None
        )
        self.imitation = not own and may_imitate(self.settings, self.transfer, self.actions)
        if not (own or self.networks):
            self.actions.check_listed()
        if self.library and self.features is None and self.resume is None:
            self.library.shelf(self._features(np.empty(0)), self.actions, self.sources)

    def _adopt(self, task: Task) -> None:
        solution, settings = task.solution, self.settings
        if self.method != "auto" or self.sources is not None or not isinstance(self.learner, str):
            raise WellwornError(
                "A stored task goes on from what it holds, so method=, sources= and a learner of your own "
                "do not apply. Leave them out, or leave out resume=."
            )
        learner = task.about.get("learner") if settings.learner == "auto" else settings.learner
        linear = learner not in ("neural", "imitation") and solution.policy.kind not in (NETWORK, FOREST)
        self.settings = replace(
            settings,
            learner=learner if learner in LEARNERS else "auto",
            gamma=solution.gamma if self.gamma is DEFAULT_GAMMA else self.gamma,
            representation=solution.policy.kind if linear else settings.representation,
        )
        self.transfer = Resuming()

    def _features(self, state: Floats) -> Features:
        return choose_features(self.env, self.observations, self.features, state)

    def resumed_run(self) -> Training | None:
        if not isinstance(self.resume, Run):
            return None
        training: Training = self.resume.training.copy()
        training.buffer.abandon_episode()
        if self.max_episode_steps is not None or (self.env is not None and self.env is not training.env):
            training.buffer.episode_limit = self.limit
        training.success = self.success or training.success
        if not (training.turns and training.turns.running):
            training.take_back()
        return training

    def fresh(self, buffer: ReplayBuffer) -> Training:
        """`buffer.step` holds the first state."""
        features, sources = self._features(buffer.step.state), list[Source]()
        problem = Problem(features, self.actions, self.settings, buffer)
        if isinstance(self.resume, Task):
            stored = self.resume.policy.features.joined(features)
            problem.features = replace(stored, observations=self.observations)
            source, policy = self.resume.source, self.resume.policy
            solution = replace(source.solution, policy=replace(policy, features=problem.features))
            sources = [replace(source, solution=solution)]
            buffer.go_on_from(self.resume.episodes, self.resume.about["steps"])
        elif self.library:
            shelf = self.library.shelf(features, self.actions, self.sources)
            # Only regions need the few numbers that a library selects from a wide observation.
            if shelf.features.kind != "selected" or isinstance(self.transfer, SkillMethod):
                problem.features = shelf.features
            sources = self.transfer.choose_sources(shelf, problem, np.random.default_rng(self.method_seed))
            if not sources and self.transfer.name not in ("auto", "scratch") and shelf.relatives():
                text = "Only method='auto' draws on tasks with other observations, so nothing was reused."
                problem.note(Kind.NOTHING_TO_REUSE, text, timed=False)
        start: Coder | Learner | None
        chosen = self.settings.learner == "neural"
        modelled = self.transfer.models_family and suits_family_model(self.env, problem, sources)
        if own := sources and self.transfer.own_learner(problem):
            start = own
        elif self.networks and (
            chosen or modelled or networks_suit(self.observations, self.actions, sources)
        ):
            start, sources = None, sources if self.resume else worth_following(sources)
        elif isinstance(self.learner, str):
            sources = list(map(on_grid, sources))
            latest = sources[-1].policy if sources and not sources[-1].foreign else None
            tiles = latest.tiles if isinstance(latest, TilePolicy) else None
            start = (
                deepcopy(tiles)
                if self.resume and tiles
                else first_coder(self.observations, self.settings, tiles)
            )
        else:
            start = self.learner
            if sources and not hasattr(start, "set_values"):
                text = "This learner has no verbs by which to take a head start, so nothing was reused."
                problem.note(Kind.NOTHING_TO_REUSE, text, timed=False)
                sources = []
        training = Training(problem, self.transfer, sources, start, self.learner_seed)
        if start is None and modelled and not (chosen or networks_suit(self.observations, self.actions, [])):
            training.fallback = first_coder(self.observations, self.settings, None)
        training.env, training.success = self.env, self.success
        training.watch = Watch(problem, sources, self.imitation)
        training.earlier = sources[0].solution if self.resume else None
        return training
