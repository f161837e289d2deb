"""The ILPSS paper's second experiment (section IV-B): three soccer teams in turn, and then the fourth."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from wellworn.arrays import Floats
from wellworn.comparison.lifetime import runs_of
from wellworn.core.run import Run
from wellworn.families.family import Family
from wellworn.families.recipes import Recipe
from wellworn.library import Library
from wellworn.skills.skill import PUBLISHED, REPAIRED, Skill
from wellworn.tasks.soccer.env import SoccerDrillEnv

SOCCER, LAST_TEAM = "wellworn/SoccerDrill-v0", 3
METHODS = ("scratch", PUBLISHED, REPAIRED, "last", "auto")
EPISODES, OPTIONS_PER_TEAM = 2000, 5
SHOWN_OPTIONS, TRIED_EPISODES = 3, 30


@dataclass(frozen=True)
class OptionTrace:
    name: str
    uses: int
    places: Floats  # (cycles, 5, 2): an episode's two attackers, two defenders and ball
    cycles: slice  # those in which the option played


@dataclass(frozen=True)
class Outcome:
    rewards: Floats  # of each episode against the fourth team
    offered: int
    traces: list[OptionTrace]


def play(method: str, seed: int, episodes: int = EPISODES) -> Outcome:
    """One lifetime. Only that of seed 0 records its options."""
    teams = [LAST_TEAM] if method == "scratch" else range(LAST_TEAM + 1)
    settings: dict[str, Any] = {"episodes": episodes}
    if method == PUBLISHED:
        settings |= {"kernels": OPTIONS_PER_TEAM, "options_per_task": OPTIONS_PER_TEAM}
    family: Family = {f"team-{team + 1}": Recipe(SOCCER, {"task": team}) for team in teams}
    *_, run = runs_of(family, method, seed, settings, Library())
    uses = run.skill_uses if seed == 0 else {}
    used = sorted((skill for skill in run.skills if skill.name in uses), key=lambda skill: -uses[skill.name])
    traces = [OptionTrace(x.name, uses[x.name], *_longest_trace(run, x)) for x in used[:SHOWN_OPTIONS]]
    return Outcome(run.episodes["return"], len(run.skills), traces)


def _longest_trace(run: Run, skill: Skill) -> tuple[Floats, slice]:
    """Of a few episodes, the option's longest turn; in a successful episode if there is one."""
    env = gym.make(SOCCER, task=LAST_TEAM).unwrapped
    assert isinstance(env, SoccerDrillEnv)
    tries = [_episode(env, run, skill, seed) for seed in range(TRIED_EPISODES)]
    _, places, cycles = max(tries, key=lambda x: (x[0] and x[2].stop > 0, x[2].stop - x[2].start))
    return places, cycles


def _episode(env: SoccerDrillEnv, run: Run, skill: Skill, seed: int) -> tuple[bool, Floats, slice]:
    """The learnt policy plays up to the region, the option plays through it, and the policy finishes."""
    observation, _ = env.reset(seed=seed)
    first = last = 0
    ended = left = False
    while not ended:
        point = np.array([observation], float)
        playing = not left and bool(skill.region.contains(point)[0])
        left |= last > 0 and not playing
        first = len(env.trace) - 1 if playing and not last else first
        action = skill.fragment.act(point)[0] if playing else run.policy(observation)
        observation, _, ended, _, _ = env.step(action)
        last = len(env.trace) if playing else last
    return env.outcome == "success", env.trace, slice(first, last)
