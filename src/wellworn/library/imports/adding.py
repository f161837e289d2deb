"""Tasks that were solved elsewhere."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.core.events import Event, Kind
from wellworn.core.experience import Episode
from wellworn.errors import WellwornError, fraction, import_extra, whole_number
from wellworn.library.changes import insert
from wellworn.library.contents import Contents
from wellworn.library.imports.checking import Original
from wellworn.library.imports.imitation import Lessons, fidelity, imitate
from wellworn.library.imports.playing import play
from wellworn.library.imports.recordings import as_episodes, spaces_of, tabulate
from wellworn.library.task import Task, about_task
from wellworn.spaces.actions import Actions
from wellworn.spaces.conventions import Reader
from wellworn.spaces.description import Description, describe
from wellworn.spaces.features import choose_features
from wellworn.spaces.flat import Observations
from wellworn.spaces.statistics import check_steady


class Imports:
    """The methods by which a `Library` takes in such tasks."""

    _contents: Contents

    def add_policy(
        self,
        policy: Any,
        env: gym.Env[Any, Any],
        name: str | None = None,
        *,
        episodes: int = 50,
        seed: int = 0,
        **options: Any,
    ) -> Task:
        """Import a function of the observation, or an object with Stable-Baselines3's `predict`.

        It plays `episodes` in the env, and as many again with some random actions; with discrete
        observations, it goes on while new states turn up. The stored copy is then played beside it, and the
        task's notes give both returns. The `options` are those of `add_episodes`.
        """
        reader = Reader(env)
        check_steady(env)
        self._contents.free_name(name)
        reader.reset(whole_number("seed", seed))  # which may settle the spaces
        spaces = describe(env.observation_space), describe(env.action_space)
        _, actions = self._flat_spaces(*spaces, options.get("action_grid"))
        count = whole_number("episodes", episodes, 1)
        seeds = np.random.SeedSequence(seed)
        shown, tried = (play(policy, env, actions, count, noise, seeds.spawn(1)[0]) for noise in (0.0, 0.3))
        original = Original(policy, env, count, seeds.spawn(1)[0])
        return self.add_episodes(shown, name, env=env, explorations=tried, _original=original, **options)

    def add_minari(self, dataset: Any, name: str | None = None, **options: Any) -> Task:
        """Import a Minari dataset, or a local one by its id. The `options` are those of `add_episodes`."""
        if isinstance(dataset, str):
            try:
                dataset = import_extra("minari", "minari").load_dataset(dataset)
            except (FileNotFoundError, ValueError) as error:
                raise WellwornError(f"Minari cannot load {dataset!r}: {error}") from None
        if not hasattr(dataset, "iterate_episodes"):
            raise WellwornError(f"{dataset!r:.200} is not a Minari dataset. Pass one, or its id.")
        spaces = {"observation_space": dataset.observation_space, "action_space": dataset.action_space}
        return self.add_episodes(dataset.iterate_episodes(), name=name, **{**spaces, **options})

    def add_episodes(
        self,
        episodes: Iterable[Any],
        name: str | None = None,
        *,
        observation_space: gym.Space[Any] | None = None,
        action_space: gym.Space[Any] | None = None,
        env: gym.Env[Any, Any] | None = None,
        explorations: Iterable[Any] | None = None,
        gamma: float = 0.99,
        success: Callable[[Episode], bool] | None = None,
        features: Callable[[Any], Any] | None = None,
        action_grid: int | None = None,
        _original: Original | None = None,
    ) -> Task:
        """Import recorded episodes, each with `observations` (one more than), `actions` and `rewards`.

        `terminations`, `truncations` and `success` are optional. Spaces that are not given come from `env`,
        else from this library, else from the arrays. `explorations` are further episodes that only show
        what the actions do. The other keywords mean what they do for `learn`.
        """
        self._contents.free_name(name)
        check_steady(env)
        shown = as_episodes(episodes)
        given = (
            (observation_space, action_space) if env is None else (env.observation_space, env.action_space)
        )
        known = [(x.features.observations.space, x.actions.space) for x in self._contents.groups()]
        observations, actions = self._flat_spaces(*spaces_of(shown, given, known), action_grid)
        steps, table = tabulate(shown, observations, actions, success)
        tried = tabulate(as_episodes(explorations), observations, actions, None)[0] if explorations else None
        group = self._contents.group_for(observations, actions)
        space = self._contents.features_in(
            group, choose_features(env, observations, features, steps.states[0])
        )
        solution = imitate(steps, table, tried, space, actions, fraction("gamma", gamma))
        facts = {"original_return": float(table["return"].mean())}
        earned = f"The episodes earn {facts['original_return']:.4g} each, and the copy has not been played."
        if _original:
            policy, check = _original.checked(solution.policy, Lessons.of(steps, tried))
            solution, earned = replace(solution, policy=policy), str(check)
            facts = {"original_return": check.original, "copy_return": check.copy}
        facts["fidelity"] = share = fidelity(solution.policy, steps)
        text = f"Imported. The stored policy takes the recorded action on {share:.1%} of the steps. {earned}"
        events = [Event(Kind.IMPORTED, text)]
        if not table["success"].any():
            text = "No episode succeeded, so it yields no skills. If some did, pass success=."
            events.append(Event(Kind.NO_SUCCESS, text))
        about = {**about_task(env, solution, events), **facts}
        return insert(self._contents, solution, name, about)

    def _flat_spaces(
        self, observation_space: Description, action_space: Description, grid: int | None
    ) -> tuple[Observations, Actions]:
        if grid is None:
            grid = self._contents.grid_for(action_space, observation_space)
        return Observations(observation_space), Actions(action_space, grid)
