"""`learn`: pick the representation, the learner and the method, and run them on one env."""

import time
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn import rng
from wellworn.core.experience import Episode, rank_by_return
from wellworn.core.replay import ReplayBuffer
from wellworn.core.run import Run
from wellworn.core.settings import Settings
from wellworn.core.solution import EPISODE_COLUMNS
from wellworn.errors import WellwornError, check_functions, unknown, whole_number
from wellworn.learners.drivers import CompiledDriver, PythonDriver, begin, replay
from wellworn.learners.linear.core import NEVER, SWEEPING, Agent
from wellworn.learners.linear.hope_review import HopeReview
from wellworn.learners.linear.optimism import expect_rewards, notice_reward
from wellworn.learners.representation import better_coder, first_coder, next_review
from wellworn.library import Library
from wellworn.policies.linear import final_policy
from wellworn.policies.options import Options
from wellworn.policies.table import Table
from wellworn.policies.tiles import Tiles
from wellworn.progress import progress
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe
from wellworn.spaces.features import choose_features
from wellworn.spaces.observations import Observations
from wellworn.spaces.wrappers import DEFAULT_EPISODE_LIMIT, check_single, time_limit
from wellworn.transfer import method_class
from wellworn.transfer.method import Method

DEFAULT_STEPS = 100_000
CHUNK_SECONDS, LARGEST_CHUNK = 0.05, 2**18


def learn(
    env: gym.Env[Any, Any],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    library: Library | None = None,
    method: str = "auto",
    learner: str = "auto",
    gamma: float = 0.99,
    success: Callable[[Episode], bool] | None = None,
    features: Callable[[Any], Any] | None = None,
    seed: int | None = None,
    action_grid: int | None = None,
    max_episode_steps: int | None = None,
    **settings: Any,
) -> Run:
    """Learn one task, helped by what `library` holds. The library is not changed.

    Learning stops at `steps` or after `episodes`, whichever comes first (100,000 steps if neither is
    given). `success` judges a finished `Episode`, and `features` maps an observation to the vector that
    regions and prototypes live in. An env with no time limit is reset after `max_episode_steps` (10,000).
    Further keywords are the learner's `Settings` or the method's own.
    """
    check_single(env)
    check_functions(success=success, features=features)
    if library is not None and not isinstance(library, Library):
        raise WellwornError(f"library={library!r} is not a library. Pass ww.Library(path).")
    kind = method_class(method)
    learner_settings, method_settings = _split(settings, kind)
    chosen = Settings(learner=learner, gamma=gamma, **learner_settings)
    budget = _budget(steps, episodes)
    seeds = np.random.SeedSequence(None if seed is None else whole_number("seed", seed))
    agent_seed, method_seed, env_seed = seeds.spawn(3)

    library = Library() if library is None else library
    observations = Observations(describe(env.observation_space))
    actions = Actions(describe(env.action_space), library.action_grid if action_grid is None else action_grid)
    library.check_spaces(observations, actions)

    compiled = success is None and CompiledDriver.can_drive(env)
    driver = (CompiledDriver if compiled else PythonDriver)(env, observations, actions, success)
    driver.reset(int(env_seed.generate_state(1)[0]))
    state = driver.observation[None, : observations.width]
    observations.check(state)
    space = library.features_for(choose_features(env, observations, features, state[0]))
    transfer = kind(library, space, np.random.default_rng(method_seed), **method_settings)

    limit = time_limit(env)
    if max_episode_steps is not None:
        limit = min(limit or NEVER, whole_number("max_episode_steps", max_episode_steps, 1))
    training = _Training(
        driver, transfer, transfer.adjusted(chosen), agent_seed, limit or DEFAULT_EPISODE_LIMIT
    )
    training.advance_to(*budget, label=f"Learning with {method}")
    run = training.result(method)
    if limit is None and (run.episodes["steps"] == DEFAULT_EPISODE_LIMIT).any():
        run.notes.append(
            f"The env has no time limit: episodes were cut at max_episode_steps={DEFAULT_EPISODE_LIMIT}."
        )
    return run


def _split(settings: dict[str, Any], kind: type[Method]) -> tuple[dict[str, Any], dict[str, Any]]:
    learners = [field.name for field in fields(Settings)]
    methods = [field.name for field in fields(kind)[len(fields(Method)) :] if field.init]
    for name in settings:
        if name not in learners + methods:
            raise unknown(
                "setting", name, ["steps", "episodes", "library", "method", "seed", *learners, *methods]
            )
    return {x: settings[x] for x in settings if x in learners}, {
        x: settings[x] for x in settings if x in methods
    }


def _budget(steps: int | None, episodes: int | None) -> tuple[int, int]:
    if steps is None and episodes is None:
        return DEFAULT_STEPS, NEVER
    return (
        NEVER if steps is None else min(whole_number("steps", steps, 1), NEVER),
        NEVER if episodes is None else min(whole_number("episodes", episodes, 1), NEVER),
    )


class _Training:
    """The slow loop around the driver's fast one. It acts whenever the agent wakes Python."""

    def __init__(
        self,
        driver: PythonDriver,
        method: Method,
        settings: Settings,
        seed: np.random.SeedSequence,
        limit: int,
    ) -> None:
        self.driver, self.method, self.settings, self.limit = driver, method, settings, limit
        self.random, observations = rng.new_state(seed), method.features.observations
        self.buffer = ReplayBuffer(observations.width)
        latest = method.library.latest(1) if method.reuses else []
        self.helped = bool(latest)
        inherited = latest[0].solution.policy.coder if latest else None
        self._start_agent(first_coder(observations, settings, inherited))
        begin(self.agent)

    def _start_agent(self, coder: Table | Tiles) -> None:
        method = self.method
        options = Options(method.skills() if self.helped else ())
        agent = Agent(coder, self.driver.actions.n, method.features, self.settings, options, method.published)
        agent.buffer, agent.random, agent.episode_limit = self.buffer, self.random, self.limit
        agent.observation, agent.masked = self.driver.observation, self.driver.masked
        expect_rewards(agent, self.buffer.transitions())
        if self.helped:
            method.start(agent)
        self.agent, self.review_step, self.hopes = agent, next_review(agent), HopeReview(agent)

    def _review(self) -> None:
        if tiles := better_coder(self.agent):
            self._start_agent(tiles)
            replay(self.agent)
        self.review_step = next_review(self.agent)

    def advance_to(self, steps: int, episodes: int, label: str) -> None:
        buffer, method, chunk = self.buffer, self.method, 64
        with progress(label, 1.0) as report:
            while buffer.steps < steps and buffer.episodes < episodes:
                agent, started = self.agent, time.perf_counter()
                buffer.make_room()
                # Compiled code never sees Ctrl-C, so it runs in chunks. Their size cannot affect the result.
                due = min(self.review_step, self.hopes.wake_step, method.wake_step)
                agent.wake_step = min(steps, buffer.steps + chunk, due)
                agent.wake_episode = min(episodes, len(buffer.results), method.wake_episode)
                self.driver.advance(agent)
                quick = time.perf_counter() - started < CHUNK_SECONDS
                chunk = min(2 * chunk, LARGEST_CHUNK) if quick else max(chunk // 2, 1)
                notice_reward(agent)
                if method.due(agent):
                    method.revise(agent)
                if buffer.steps >= self.hopes.wake_step:
                    self.hopes.revise(agent, helped=method.wake_step < NEVER)
                if buffer.steps >= self.review_step:
                    self._review()
                report(max(buffer.steps / steps, buffer.episodes / episodes))
        if self.review_step < NEVER and not self.agent.tiled:
            self._review()

    def result(self, name: str) -> Run:
        agent, method, buffer = self.agent, self.method, self.buffer
        if self.helped:
            method.stop(agent)
        table = np.empty(buffer.episodes, EPISODE_COLUMNS)
        table["steps"], table["return"], table["success"] = buffer.results[: buffer.episodes].T
        notes, ranked = method.notes, not (self.driver.success or self.driver.reports_success)
        if ranked:
            table["success"] = rank_by_return(table["return"])
            notes.append(
                'There was no success= and no info["is_success"], so episodes were ranked by return.'
            )
        if not table["success"].any():
            notes.append(
                "No episode succeeded, so this run yields no skills. Learn for longer, or pass success=."
            )
        edges = agent.model.edges() if agent.learner == SWEEPING and not agent.published else None
        run = Run(
            policy=final_policy(agent, self.driver.actions),
            episodes=table,
            steps=buffer.steps,
            method=name,
            learner=agent.learner_name,
            gamma=agent.gamma,
            env=self.driver.env,
            buffer=buffer,
            model=edges,
            skills=agent.options.skills,
            sources=method.sources,
            notes=notes,
            ranked=ranked,
        )
        method.finish(run)
        return run
