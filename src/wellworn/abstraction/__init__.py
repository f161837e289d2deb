"""`abstract`: turn a learnt policy into a few prototypes, or adapt earlier prototypes to it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.abstraction.distilling import distil_by_return, distil_table, has_real_actions
from wellworn.arrays import Floats
from wellworn.core.rollouts import check_fit
from wellworn.core.run import Run
from wellworn.core.solution import Solution
from wellworn.errors import WellwornError, check_functions, unknown, whole_number
from wellworn.learners.neural.cloning import Imitation
from wellworn.library import Task
from wellworn.papers.lvq.adaptation import adapt_by_reward
from wellworn.papers.lvq.growing import growing_lvq
from wellworn.papers.lvq.method import learnt_pairs
from wellworn.policies.abstract import AbstractPolicy, name_actions
from wellworn.skills.prototypes.cover import cover
from wellworn.skills.prototypes.examples import Examples
from wellworn.skills.prototypes.grlvq import fit_prototypes
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.skills.prototypes.real import RealExamples, RealPrototypes, vectors_of
from wellworn.spaces.features import Features, choose_features

__all__ = ["abstract", "adapt_by_reward"]
METHODS = ("lvq", "lvq-paper")


def abstract(
    run: Run | Task,
    *,
    start: AbstractPolicy | None = None,
    real_states: bool = False,
    max_prototypes: int | None = None,
    features: Callable[[Any], Any] | None = None,
    env: gym.Env[Any, Any] | None = None,
    rollouts: int = 20,
    method: str = "lvq",
    seed: int | None = 0,
) -> AbstractPolicy:
    """As few prototypes as act like `run`, which may also be a library's task.

    `start` is an earlier abstraction to adapt. With `real_states`, every prototype is a state that
    occurred, which takes more of them. `features` replaces the run's own.

    A table is checked on its learnt model, and no start is lost or lengthened there. Tiles and networks
    are checked from up to `rollouts` fresh starts of `env`, by default the run's own, which is reset and
    stepped. A network's real actions stay real.
    `method="lvq-paper"` gives the paper's growing LVQ, unchecked.
    """
    if not isinstance(run, Run | Task):
        raise WellwornError(f"{run!r:.200} is not a run. Pass what ww.learn returned, or a library's task.")
    if method not in METHODS:
        raise unknown("abstraction method", method, METHODS)
    if method == "lvq-paper" and (start is not None or real_states or max_prototypes is not None):
        raise WellwornError("start, real_states and max_prototypes belong to method='lvq'. Leave them out.")
    limit = None if max_prototypes is None else whole_number("max_prototypes", max_prototypes, 1)
    seed = None if seed is None else whole_number("seed", seed)
    seeds = np.random.SeedSequence(seed).generate_state(3 * whole_number("rollouts", rollouts)).tolist()
    solution = run.solution
    if isinstance(solution.policy, Imitation):  # what counts is how it acts, and not its coarse values
        solution = replace(solution, policy=solution.policy.network, edges=None)
    space, actions = _features(solution, features), solution.policy.actions
    if env is not None:
        check_fit(space.observations, actions, env)
    env = run.env if env is None and isinstance(run, Run) else env
    first = None if start is None else _starting_prototypes(start, space, solution)
    solved = solution.episodes["success"].any()
    notes = (
        [] if solved else ["No episode succeeded, so this describes a policy that may not solve the task."]
    )

    def fit(examples: Examples, size: int | None, fidelity: float, earlier: Prototypes | None) -> Prototypes:
        begun = earlier or first
        if begun and isinstance(examples, RealExamples):
            begun = examples.labelled(begun)
        fitted = fit_prototypes(examples, max_prototypes=size, fidelity=fidelity, start=begun, seed=seed)
        return cover(examples, relevance=fitted.relevance, most=size, seed=seed) if real_states else fitted

    def wrap(states: Floats, examples: Examples, prototypes: Prototypes) -> AbstractPolicy:
        conflicts = [states[rows] for rows in examples.conflicts]
        names = name_actions(actions, env, prototypes)
        policy = AbstractPolicy(space, actions, prototypes, states, space(states), names)
        return replace(policy, conflicts=conflicts, notes=notes)

    if method == "lvq-paper":
        states, labels = learnt_pairs(solution)
        points = space(states)
        examples, prototypes = (
            Examples(points, np.eye(actions.n)[labels]),
            growing_lvq(points, labels, seed=seed),
        )
        return replace(
            wrap(states, examples, prototypes), fidelity=float((prototypes.act(points) == labels).mean())
        )
    if solution.edges is not None:
        return distil_table(solution, space, fit, wrap, limit)
    return distil_by_return(solution, space, fit, wrap, limit, env, seeds)


def _features(solution: Solution, function: Callable[[Any], Any] | None) -> Features:
    own = solution.policy.features
    if function is None:
        return own
    check_functions(features=function)
    return choose_features(None, own.observations, function, solution.states[0])


def _starting_prototypes(start: AbstractPolicy, features: Features, solution: Solution) -> Prototypes:
    if not isinstance(start, AbstractPolicy):
        raise WellwornError(f"start={start!r:.200} is not an abstraction. Pass what ww.abstract returned.")
    theirs, ours = f"{start.features} with {start.action_set}", f"{features} with {solution.policy.actions}"
    if theirs != ours:
        raise WellwornError(f"start has {theirs}, but this run has {ours}. Start from a task of its family.")
    first, actions = start.codebook, solution.policy.actions
    if isinstance(first, RealPrototypes) and not has_real_actions(solution):
        return Prototypes(first.points, actions.indices(vectors_of(first, actions)), first.relevance)
    return first
