"""The LVQ paper's three stages on layouts A, B and C, as data, with the repaired method beside them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wellworn.abstraction import abstract, adapt_by_reward
from wellworn.arrays import Floats
from wellworn.learning import learn
from wellworn.library import Library
from wellworn.papers.lvq.growing import flag_prototypes
from wellworn.papers.lvq.method import ALPHA, EPSILON_DECAY, learnt_pairs
from wellworn.policies.abstract import AbstractPolicy
from wellworn.reproductions.lvq_maze.scoring import maze_env, maze_of
from wellworn.reproductions.parallel import gather
from wellworn.skills.prototypes.nearest import Prototypes

SOURCE_EPISODES, ADAPTING_EPISODES, TARGET_EPISODES = 5000, 5000, 1000
MOST_REPEATS = 10
Q_LEARNING: dict[str, Any] = {"learner": "q", "alpha": ALPHA, "epsilon": 1.0, "epsilon_decay": EPSILON_DECAY}
UNGUIDED, POLICY_A, POLICY_B, COMMON = PAPER_ARMS = (
    "Without prior information",
    "Abstract policy A",
    "Abstract policy B",
    "Common abstract policy",
)
COMMON_BOTH, SCRATCH, POOLED = (
    "Common, keeping correct-and-wrong",
    "scratch (default learner)",
    "lvq from A and B",
)


@dataclass(frozen=True, eq=False)
class Repeat:
    """One pass through all three stages."""

    table1: dict[str, tuple[int, float, int]]  # prototypes, steps from all starts, and starts that loop
    table2: dict[str, int]
    excess: dict[str, Floats]  # for each arm, (runs, episodes) steps beyond the mean shortest path
    common: Prototypes | None


def _score(policy: AbstractPolicy) -> tuple[int, float, int]:
    """On layout B. A start that loops counts the paper's limit of 500 steps."""
    maze = maze_of(maze_env("B"))
    steps = maze.policy_steps(np.array([policy(observation) for observation in maze.observations]))
    return len(policy), float(np.minimum(steps, 500).sum()), int(np.isinf(steps).sum())


def repeat_stages(seed: int, runs: range) -> Repeat:
    first, second = (learn(maze_env(x), episodes=SOURCE_EPISODES, seed=seed, **Q_LEARNING) for x in "AB")
    policy_a = abstract(first, method="lvq-paper", seed=seed)
    policy_b = adapt_by_reward(policy_a, maze_env("B"), episodes=ADAPTING_EPISODES, seed=seed).policy
    flags = flag_prototypes(policy_b.codebook, *learnt_pairs(first.solution))

    library, sources = Library(), Library()
    library.add(first)
    source = learn(maze_env("A"), steps=30_000, seed=seed)
    sources.add(source)
    critic = learn(maze_env("B"), steps=30_000, library=sources, method="lvq", seed=seed)
    sources.add(critic)
    repaired = abstract(critic, start=abstract(source, seed=seed), seed=seed)
    table1 = {
        "Modified LVQ": _score(policy_b),
        "Q-learning and LVQ": _score(abstract(second, method="lvq-paper", seed=seed)),
        "Repaired adaptation": _score(repaired),
    }

    guides = {
        UNGUIDED: None,
        POLICY_A: policy_a.codebook,
        POLICY_B: policy_b.codebook,
        COMMON: flags.common_policy(),
        COMMON_BOTH: flags.common_policy(keep_both=True),
    }
    arms: dict[str, dict[str, Any]] = {
        name: {"library": library, "method": "lvq-paper", "guide": guide, **Q_LEARNING}
        if guide
        else {"method": "scratch", **Q_LEARNING}
        for name, guide in guides.items()
    }
    arms |= {SCRATCH: {"method": "scratch"}, POOLED: {"library": sources, "method": "lvq"}}
    env = maze_env("C")
    excess = {
        name: np.array([learn(env, episodes=TARGET_EPISODES, seed=x, **arm).episodes["steps"] for x in runs])
        - maze_of(env).optimal_steps.mean()
        for name, arm in arms.items()
    }
    return Repeat(table1, flags.counts(), excess, guides[COMMON])


def run_experiment(runs: int, jobs: int) -> list[Repeat]:
    """The runs of Figure 6 are shared among up to ten repeats, so that no one lucky guide decides it."""
    count = min(runs, MOST_REPEATS)
    calls = [partial(repeat_stages, seed, range(seed, runs, count)) for seed in range(count)]
    return gather("Reproducing the LVQ paper", calls, jobs)
