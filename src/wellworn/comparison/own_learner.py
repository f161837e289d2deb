"""The user's own learner as an arm of a comparison, and a ready-made one for Stable-Baselines3."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from wellworn.arrays import Array
from wellworn.comparison.budget import Budgeted, BudgetSpent
from wellworn.core.experience import EPISODE_COLUMNS, rank_by_return
from wellworn.errors import WellwornError, check_functions
from wellworn.families.recipes import Env

Train = Callable[[Env, int, int, list[Any]], Any]
TRANSFER = "transfer"
OWN_KEYWORDS = {"steps", "success", "max_episode_steps", "reset_options"}  # they describe the task


@dataclass(frozen=True)
class OwnLearner:
    train: Train
    transfers: bool

    def learn(
        self, env: Env, seed: int, earlier: list[Any], **task: Any
    ) -> tuple[Any, Array, dict[str, Any]]:
        """The policy, which also joins `earlier`, the episodes, and facts for the lifetime."""
        counted = Budgeted(env, seed, **task)
        try:
            policy = self.train(
                counted, task["steps"], seed >> 1, list(earlier)
            )  # some seeds must fit 31 bits
        except BudgetSpent as spent:
            policy = _model_at_work(spent)
        else:
            if not (callable(policy) or hasattr(policy, "predict")):
                raise WellwornError(
                    f"train returned {policy!r:.100}, which is not a policy. Return a function of the "
                    "observation, or an object with predict."
                )
        counted.finished = True
        if not (counted.steps or earlier):
            raise WellwornError(
                "train took no step on the env that it was given. Learn on that very object, "
                "in this process: "
                "steps on any other cannot be counted."
            )
        if self.transfers and policy is not None:
            earlier.append(policy)
        episodes = np.array(counted.rows, EPISODE_COLUMNS)
        if not counted.judged:
            episodes["success"] = rank_by_return(episodes["return"])
        facts = {
            "steps": counted.steps,
            "judged": counted.judged,
            "cut": counted.cut,
            "sources": {},
            "notes": [],
        }
        facts["learner"] = str(getattr(self.train, "__name__", type(self.train).__name__))
        facts["lost"] = policy is None
        return policy, episodes, facts


def _model_at_work(spent: BudgetSpent) -> Any:
    """The model whose method was stepping the env. PPO's `learn` rounds its steps up, so this is usual."""
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(spent.__traceback__))
    return next((owner for owner in owners if hasattr(owner, "predict")), None)


def named_learners(train: Any, keywords: dict[str, Any], alone: bool) -> dict[str, Train]:
    """From `train=`, checked before any work starts. `alone` says that no method of ours is compared."""
    if train is None:
        return {}
    learners = (
        {str(name): x for name, x in train.items()} if isinstance(train, Mapping) else {TRANSFER: train}
    )
    for function in learners.values() or [train]:
        try:
            inspect.signature(function).bind("env", "steps", "seed", "earlier")
            usable = not isinstance(function, type)
        except TypeError:
            usable = False
        if not usable:
            raise WellwornError(
                f"train={function!r:.100} is not usable. Pass a function train(env, steps, "
                "seed, earlier) that "
                "returns a policy, or ww.fine_tune(PPO) for a class of Stable-Baselines3."
            )
    if "steps" not in keywords or "episodes" in keywords:
        raise WellwornError("train= needs its budget in steps. Give steps=, and leave out episodes=.")
    for name in sorted(keywords.keys() - OWN_KEYWORDS) if alone else ():
        raise WellwornError(f"{name}= would not reach your learner. Set it inside train, or in ww.fine_tune.")
    check_functions(success=keywords.get("success"))
    return learners


def fine_tune(algorithm: Any, policy: Any = "MlpPolicy", **settings: Any) -> Train:
    """A `train` for `compare` from a class of Stable-Baselines3, which gets `policy` and the `settings`.

    On each task, a new model starts from the networks of the task before, with a new optimiser and buffer.
    """
    if not (isinstance(algorithm, type) and hasattr(algorithm, "learn")):
        raise WellwornError(
            f"{algorithm!r:.100} is not a learner's class. Pass one such as PPO, not a model."
        )
    for name in sorted(settings.keys() & {"env", "seed"}):
        raise WellwornError(f"{name}= comes from the comparison, for each run. Leave it out.")

    def train(env: Env, steps: int, seed: int, earlier: list[Any]) -> Any:
        model = algorithm(policy, env, seed=seed, **settings)
        if earlier:
            model.policy.load_state_dict(earlier[-1].policy.state_dict())
        with suppress(BudgetSpent):
            model.learn(steps)
        model.replay_buffer = None  # a lifetime keeps all its models
        return model

    train.__name__ = algorithm.__name__
    return train
