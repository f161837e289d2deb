"""`learn`: the loop that steps an `Agent` through an env, until a budget or a goal is reached."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import gymnasium as gym

from wellworn.agent import Agent
from wellworn.core.experience import Episode
from wellworn.core.protocols import Learner, Method
from wellworn.core.replay import NEVER
from wellworn.core.run import Run
from wellworn.errors import whole_number
from wellworn.learners.linear.learner import LinearLearner
from wellworn.library import Library, Task
from wellworn.progress import progress
from wellworn.spaces.conventions import Reader, bad_step
from wellworn.training.checking import Checks
from wellworn.training.compiled_loop import is_compiled, run_compiled
from wellworn.training.setup import DEFAULT_GAMMA, split_seed

DEFAULT_STEPS = 100_000
CHUNK_SECONDS, LARGEST_CHUNK = 0.05, 2**18


def learn(
    env: gym.Env[Any, Any],
    *,
    steps: int | None = None,
    episodes: int | None = None,
    library: Library | None = None,
    method: str | Method = "auto",
    learner: str | Learner = "auto",
    gamma: float = DEFAULT_GAMMA,
    success: Callable[[Episode], bool] | None = None,
    features: Callable[[Any], Any] | None = None,
    seed: int | None = None,
    action_grid: int | None = None,
    max_episode_steps: int | None = None,
    resume: Run | Task | None = None,
    until: float | None = None,
    callback: Callable[[Agent], bool | None] | None = None,
    sources: Iterable[str] | None = None,
    reset_options: dict[str, Any] | None = None,
    **settings: Any,
) -> Run:
    """Learn one task, helped by what `library` holds, or only its tasks named in `sources`.

    Learning stops at `steps` or after `episodes`, whichever comes first (100,000 steps if neither is
    given). It stops sooner once the greedy policy earns the mean return `until`, or when `callback`, which
    gets the agent after each episode, returns False. With `resume`, a run or a library's task, it goes on
    from there, and the budget is the extra one.

    `success` judges a finished `Episode`, and `features` maps an observation to the vector that regions and
    prototypes live in. An env with no time limit is reset after `max_episode_steps` (10,000).

    Further keywords are for tables and tiles, and each has a default that adapts to the task:
        representation: "table", "tiles", or "linear" for whichever of those suits.
        tiles, tilings: the tiles along one dimension, and the number of joint grids.
        alpha: a fixed step size.
        epsilon, epsilon_decay: the chance to explore is epsilon * exp(-epsilon_decay * episode).
        trace_decay: Sarsa's λ.
        initial_value: the value of the unknown.

    Or they are a method's own, which the manual describes:
        auto: match_actions, move_to_networks.
        prq: follow_decay, sharpening.
        lvq: prototypes.
        lvq-paper: adapting_episodes, guide, guide_share, keep_both.
        ilpss-paper: kernels, cutoff, forgetting, least_volume, options_per_task, sampled_tasks,
            sampled_states.

    The library is not changed. An exception, or Ctrl-C, comes through with the run so far as `error.run`.
    """
    reader, budget = Reader(env, reset_options), _budget(steps, episodes)
    checks = None if until is None else Checks(until)
    # An env that a resumed run has left goes on with its own random numbers.
    going_on = isinstance(resume, Run) and resume.training.env is env
    observation, info = reader.reset(None if going_on else split_seed(seed)[2])  # which may settle the spaces
    agent = Agent(
        env.observation_space,
        env.action_space,
        library=library,
        method=method,
        learner=learner,
        gamma=gamma,
        success=success,
        features=features,
        seed=seed,
        action_grid=action_grid,
        max_episode_steps=max_episode_steps,
        resume=resume,
        sources=sources,
        callback=callback,
        env=env,
        **settings,
    )
    loop = _Loop(
        agent,
        reader,
        checks,
        compiled=is_compiled(env) and not (callback or until is not None or reset_options),
    )
    try:
        loop.run(observation, info, *budget)
    except BaseException as error:
        vars(error)["run"] = agent.training and agent.training.run()
        raise
    assert agent.training
    run = agent.run() if callback else agent.training.run()  # a callback may keep the agent, and step it on
    if checks and checks.passed:
        run.policy = checks.policy
    return run


def _budget(steps: int | None, episodes: int | None) -> tuple[int, int]:
    if steps is None and episodes is None:
        return DEFAULT_STEPS, NEVER
    return (
        NEVER if steps is None else min(whole_number("steps", steps, 1), NEVER),
        NEVER if episodes is None else min(whole_number("episodes", episodes, 1), NEVER),
    )


class _Loop:
    def __init__(self, agent: Agent, reader: Reader, checks: Checks | None, compiled: bool) -> None:
        self.agent, self.reader, self.checks, self.compiled = agent, reader, checks, compiled
        self.shown: tuple[Any, dict[str, Any]] | None = None  # the observation and info, within an episode

    def run(self, observation: Any, info: dict[str, Any], steps: int, episodes: int) -> None:
        agent, buffer, env, chunk = self.agent, self.agent.buffer, self.reader.env, 64
        self.reader.use_masks(buffer.actions)
        self.shown = observation, self.reader.with_mask(info)
        agent.act(*self.shown)
        training = agent.training
        assert training
        training.env, first_step, first_episode = env, buffer.steps, buffer.episodes
        last_step, last_episode = min(first_step + steps, NEVER), min(first_episode + episodes, NEVER)
        self.compiled &= not training.success and isinstance(training.learner, LinearLearner)
        with progress(f"Learning with {training.method.name}", 1.0) as report:
            while buffer.steps < last_step and buffer.episodes < last_episode and not agent.stopped:
                # Compiled code never sees Ctrl-C, so steps come in chunks, of a size that affects nothing.
                started = time.perf_counter()
                advance = self._advance_compiled if self.compiled else self._advance
                advance(min(last_step, buffer.steps + chunk), last_episode)
                quick = time.perf_counter() - started < CHUNK_SECONDS
                chunk = min(2 * chunk, LARGEST_CHUNK) if quick else max(chunk // 2, 1)
                report(max((buffer.steps - first_step) / steps, (buffer.episodes - first_episode) / episodes))

    def _advance(self, last_step: int, last_episode: int) -> None:
        agent, buffer, step = self.agent, self.agent.buffer, self.reader.step
        act, observe, left = agent.act, agent.observe, last_step - self.agent.buffer.steps
        while left and buffer.episodes < last_episode and not agent.stopped:
            observation, info = self.shown or self.reader.reset()
            over = False
            while left and not over:
                result = step(act(observation, info))
                try:
                    observation, reward, terminated, truncated, info = result
                except (TypeError, ValueError):
                    raise bad_step(result) from None
                if type(info) is not dict and not isinstance(info, dict):
                    raise bad_step(result)
                over, left = observe(observation, reward, terminated, truncated, info), left - 1
            self.shown = None if over else (observation, info)
            if over and self.checks and agent.training:
                self.checks.after_episode(agent.training)
                agent.stopped |= self.checks.passed

    def _advance_compiled(self, last_step: int, last_episode: int) -> None:
        buffer, training, core = self.agent.buffer, self.agent.training, self.reader.env.unwrapped
        assert training
        training.reports_success |= core.reports_success
        while buffer.steps < last_step and buffer.episodes < last_episode:
            buffer.due_step, buffer.due_episode = (
                min(buffer.due_step, last_step),
                min(buffer.due_episode, last_episode),
            )
            if not isinstance(training.actor, LinearLearner):  # it changed as an episode ended
                self.compiled, self.shown = False, None
                return training.schedule()
            self.agent.attend(run_compiled(training.actor, core))
