"""Tasks that were solved elsewhere. `Library` offers these functions as its methods."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from wellworn.core.experience import Episode
from wellworn.errors import WellwornError, fraction, import_extra, whole_number
from wellworn.library.imports.imitation import imitate
from wellworn.library.imports.playing import play
from wellworn.library.imports.recordings import as_episodes, spaces_of, tabulate
from wellworn.library.task import Task, about_task
from wellworn.spaces.actions import Actions
from wellworn.spaces.description import describe
from wellworn.spaces.features import choose_features
from wellworn.spaces.observations import Observations
from wellworn.spaces.wrappers import check_single

if TYPE_CHECKING:
    from wellworn.library.library import Library


def add_policy(
    library: "Library",
    policy: Any,
    env: gym.Env[Any, Any],
    name: str | None = None,
    *,
    episodes: int = 50,
    seed: int = 0,
    **options: Any,
) -> Task:
    """Import a function of the observation, or an object with Stable-Baselines3's `predict`.

    It plays `episodes` in the env, and as many again with some random actions; with discrete observations,
    it goes on while new states turn up. The `options` are those of `add_episodes`.
    """
    check_single(env)
    library.free_name(name)
    actions = Actions(describe(env.action_space), options.get("action_grid") or library.action_grid)
    library.check_spaces(Observations(describe(env.observation_space)), actions)
    count, seeds = (
        whole_number("episodes", episodes, 1),
        np.random.SeedSequence(whole_number("seed", seed)),
    )
    shown, tried = (play(policy, env, actions, count, noise, seeds.spawn(1)[0]) for noise in (0.0, 0.3))
    return library.add_episodes(shown, name=name, env=env, explorations=tried, **options)


def add_minari(library: "Library", dataset: Any, name: str | None = None, **options: Any) -> Task:
    """Import a Minari dataset, or a local one by its id. The `options` are those of `add_episodes`."""
    if isinstance(dataset, str):
        try:
            dataset = import_extra("minari", "minari").load_dataset(dataset)
        except (FileNotFoundError, ValueError) as error:
            raise WellwornError(f"Minari cannot load {dataset!r}: {error}") from None
    if not hasattr(dataset, "iterate_episodes"):
        raise WellwornError(f"{dataset!r:.200} is not a Minari dataset. Pass one, or its id.")
    spaces = {"observation_space": dataset.observation_space, "action_space": dataset.action_space}
    return library.add_episodes(dataset.iterate_episodes(), name=name, **{**spaces, **options})


def add_episodes(
    library: "Library",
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
) -> Task:
    """Import recorded episodes, each with `observations` (one more than), `actions` and `rewards`.

    `terminations`, `truncations` and `success` are optional. Spaces that are not given come from `env`,
    else from this library, else from the arrays. `explorations` are further episodes that only show
    what the actions do. The other keywords mean what they do for `learn`.
    """
    library.free_name(name)
    shown = as_episodes(episodes)
    given = (observation_space, action_space) if env is None else (env.observation_space, env.action_space)
    observations, actions = spaces_of(shown, given, library.spaces, action_grid)
    library.check_spaces(observations, actions)
    steps, table = tabulate(shown, observations, actions, success)
    tried = tabulate(as_episodes(explorations), observations, actions, None)[0] if explorations else None
    space = library.features_for(choose_features(env, observations, features, steps.states[0]))
    solution, fidelity = imitate(steps, table, tried, space, actions, fraction("gamma", gamma))
    notes = [f"Imported. The stored policy takes the recorded action on {fidelity:.1%} of the steps."]
    if not table["success"].any():
        notes.append("No episode succeeded, so it yields no skills. If some did, pass success=.")
    about = {**about_task(env, solution), "method": "imported", "fidelity": fidelity, "notes": notes}
    return library.insert(solution, name, about)
