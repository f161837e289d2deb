"""Whether a run learns on networks, or on a table or tiles."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from wellworn.compiled import CompiledEnv
from wellworn.core.matching import MAX_MATCHED_ACTIONS
from wellworn.core.protocols import Method, Problem
from wellworn.core.settings import Settings
from wellworn.core.solution import Source
from wellworn.errors import WellwornError
from wellworn.policies.policy import NETWORK
from wellworn.policies.table import TablePolicy
from wellworn.spaces.actions import Actions
from wellworn.spaces.flat import Observations
from wellworn.transfer.family_prior import modelled_sources


def may_use_networks(settings: Settings, method: Method, grid_given: bool) -> bool:
    """What the keywords alone allow."""
    if settings.learner == "neural" and not method.suits_networks():
        raise WellwornError(
            f"method={method.name!r} needs a table or tiles, which learner='neural' does not have. Leave out "
            "learner=, or use the method 'auto', 'last' or 'scratch'."
        )
    untouched = settings == Settings(gamma=settings.gamma) and not grid_given
    return settings.learner == "neural" or (untouched and method.suits_networks())


def worth_following(sources: Sequence[Source]) -> list[Source]:
    """Without the imports that never succeeded."""
    return [x for x in sources if not x.demonstration or x.solution.episodes["success"].any()]


def on_grid(source: Source) -> Source:
    """The source as a table or tiles take it."""
    policy = source.policy.on_grid()
    if policy is source.policy:  # what has been worked out for its solution is cached by identity
        return source
    return replace(source, solution=replace(source.solution, policy=policy))


def networks_suit(observations: Observations, actions: Actions, sources: Sequence[Source]) -> bool:
    """Earlier tasks serve a learner of their own kind best. Without any, real numbers call for networks."""
    if not actions.listed:
        return True
    sources = worth_following(sources)
    if actions.finite:  # an import serves either kind there, so it must not displace tasks that were learnt
        sources = [source for source in sources if not source.demonstration] or sources
    if sources:
        return any(source.policy.kind == NETWORK for source in sources)
    return bool(actions.real.all() and not observations.discrete.all())


def suits_family_model(env: Any, problem: Problem, sources: Sequence[Source]) -> bool:
    """Whether a model of the sources is worth a few seconds: states are real numbers, and steps not free."""
    actions = problem.actions
    if isinstance(getattr(env, "unwrapped", None), CompiledEnv):
        return False
    if not actions.real.all() and not (actions.finite and actions.n <= MAX_MATCHED_ACTIONS):
        return False
    return any(
        len(x.solution.traces) and not isinstance(x.policy, TablePolicy)
        for x in modelled_sources(sources, problem)
    )
