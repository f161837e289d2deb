"""The learner: it plays by its guide, by a source's skill, or blind, and imitates whatever succeeds."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import types

from wellworn.arrays import Array, Floats
from wellworn.core.events import Event, Kind
from wellworn.core.experience import PRIMITIVE, Transitions, rank_by_return
from wellworn.core.lessons import MOST_ACTIONS, erase_loops, lessons_along, split_episodes, traced_lessons
from wellworn.core.protocols import Problem
from wellworn.core.replay import DUE, ENDED, FIRST, NEVER, REFUSED, ReplayBuffer, TimeStep, record
from wellworn.core.solution import Solution, Source
from wellworn.core.usage import usage_event
from wellworn.errors import WellwornError
from wellworn.kernels.structs import entry
from wellworn.learners.imitation.guide import Guide, Teacher
from wellworn.learners.imitation.regions import Regions
from wellworn.learners.linear.stepping import BAD, RESET, REVIEW, STALLED
from wellworn.policies.forest import ForestPolicy, Trail, inputs_of
from wellworn.policies.policy import FOREST
from wellworn.skills.forest import Forest
from wellworn.spaces.sharing import shared_columns

GUIDE, BLIND = -1, -2  # the choices that are no source's skill
RECENCY = 0.2  # the step of the running rate of success
WARM_UP = 20  # successes, until which some episodes are blind, or one lucky episode would become a habit
TRUSTED_EPISODES = 3  # in which sources may find a first success, before every third episode is blind
LEAST_REACH = 0.5  # of the states that blind play sees, which a guide must see before its first success
RANKED_EPISODES = 100
BLIND_WEIGHT, LONGEST_BLIND = 0.09, 32
SKILL_SPELL, GUIDE_SPELL = 4, 2  # the longest that each runs, in its usual successes
SHOWN_STEPS = 1000  # of the latest successes, on which the sources get their credit


def sharpness(rate: float) -> float:
    """The power of the chances. Habits pay where nearly every episode succeeds, and trap it elsewhere."""
    return 1 + 2 * rate**4


class SelfImitation:
    """A step's `option` is the number of the teacher whose skill took it."""

    name, kind, plans = "imitation", FOREST, False

    def __init__(self, problem: Problem, random: Array, is_judged: Callable[[], bool]) -> None:
        if problem.actions.n > MOST_ACTIONS or problem.features.kind == "derived":
            raise WellwornError(
                f"learner='imitation' needs features and at most {MOST_ACTIONS} actions, but this task has "
                f"{problem.features} and {problem.actions.n:,} actions. Pass features=, or leave out "
                "learner=."
            )
        self.problem, self.buffer, self.gamma = problem, problem.buffer, problem.settings.gamma
        self.random, self.is_judged, self.action = np.random.default_rng(random), is_judged, RESET
        self.guide, self.trail = Guide(problem.actions.n, random), Trail(problem.actions.n)
        self.episodes = self.read_until = 0  # what it has learnt from: episodes, and entries of the buffer
        self.outcomes: list[bool] = []
        self.reach: dict[float, list[int]] = {0: [], 1: []}  # states in each episode, by its blindness
        self.takers = np.empty(0, np.int64)  # the option at each of the latest lessons
        self.rate, self.worth, self.length = 0.5, 0.0, 20.0
        self.choice, self.spell, self.blindness = GUIDE, 0, 0.0
        self.starts: list[tuple[Floats, int, int]] = []  # this episode's: the point, the choice and the step
        self._teach([])

    # What a run asks of it.

    def stepper(self) -> tuple[Callable[[float, int], int], Callable[[int], Any]]:
        recording, buffer = entry(record, ReplayBuffer, types.float64, types.int64), self.buffer

        def advance(reward: float, flags: int) -> int:
            flags = recording(buffer, reward, flags)
            if flags == REFUSED:
                return BAD
            if flags & ENDED:
                return STALLED
            if flags & FIRST:
                self._begin_episode()
            self._choose(buffer.step)
            return REVIEW if flags & DUE else self.action

        return advance, self.problem.actions.__getitem__

    def respond(self, step: TimeStep) -> None:
        if step.last:
            self._learn()
            self._compare_reach()
            self.action = RESET
        else:
            self._begin_episode()
            self._choose(step)

    def absorb(self, last: int = NEVER) -> None:
        self.starts = []
        self._learn()
        self.respond(self.buffer.step)

    def catch_up(self) -> None:
        """It is never behind."""

    def result(self) -> tuple[ForestPolicy, None]:
        problem, forest = self.problem, self.guide.forest
        if forest is None:  # nothing to imitate, so all actions are alike
            count = problem.actions.n
            forest = Forest.constant(np.full(count, 1 / count))
        return ForestPolicy(problem.features, problem.actions, forest, self.worth), None

    def shares(self) -> dict[str, float]:
        """Each source's part in the latest successes. Before the first, they count alike."""
        if not self.guide.own:
            return dict(self.problem.shares)
        steps = {self.guide.teachers[number].name: int(used.sum()) for number, used in self._credit().items()}
        return {name: count / sum(steps.values()) for name, count in steps.items()}

    def conclusions(self) -> list[Event]:
        teachers, events = self.guide.teachers, []
        for number, used in self._credit().items():
            assert self.guide.own
            name, points = teachers[number].name, self.guide.own.inputs[-len(used) :, :-1]
            subject = f"The skill from {name!r} {'took' if number in self.skills else 'advised'}"
            events.append(usage_event(subject, used, points, self.problem.features.names))
        if left := [repr(x.name) for x in teachers if x.complete and not x.pooled]:
            events.append(
                Event(Kind.MISFIT, f"The successes here disagreed with those of {', '.join(left)}.")
            )
        return events

    def _credit(self) -> dict[int, Array]:
        """For each teacher, flags for those of the latest successful steps that are owed to it."""
        if not (self.guide.own and self.guide.teachers):
            return {}
        advisers = self.guide.advisers(self.guide.own[-len(self.takers) :])
        owed = np.where(self.takers == PRIMITIVE, advisers, self.takers)
        return {number: owed == number for number in np.unique(owed[owed >= 0]).tolist()}

    # Acting.

    def _begin_episode(self) -> None:
        self.trail, self.spell, self.starts = Trail(self.problem.actions.n), 0, []
        successes, episodes = sum(self.outcomes), len(self.outcomes)
        if not (self.skills or any(teacher.pooled for teacher in self.guide.teachers)):
            self.blindness = float(self.random.random() < (1 - self.rate) * (1 - successes / WARM_UP))
        elif not successes and episodes >= TRUSTED_EPISODES:
            self.blindness = (1.0, 0.5, 0.0)[episodes % 3]
        else:
            self.blindness = 0.0

    def _choose(self, step: TimeStep) -> None:
        trail, allowed = self.trail, step.allowed if step.masked else None
        trail.arrive(step.state)
        inputs = inputs_of(self.problem.features(step.state[None]), trail.previous)
        if self.spell <= 0:
            self._start_choice(inputs[:, :-1])
        self.spell -= 1
        forest = self.guide.forest if self.choice == GUIDE else None
        forest = self.guide.teachers[self.choice].forest if self.choice >= 0 else forest
        chances = forest(inputs)[0] if forest else trail.novelty()
        action = self.action = trail.draw(
            chances, sharpness(self.rate) if forest else 1.0, allowed, self.random
        )
        if self.choice >= 0 and trail.tries[:, action].any():
            self.spell = 0  # it is going round in a circle
        step.action[:], step.option = self.problem.actions.points[action], max(self.choice, PRIMITIVE)

    def _start_choice(self, point: Floats) -> None:
        random, choices = self.random, [BLIND, GUIDE, *self.skills]
        weights = np.ones(len(choices))
        weights[:2] = BLIND_WEIGHT * bool(self.skills), max(len(self.skills), 1) * bool(self.guide.forest)
        if self.regions.forests:
            weights *= self.regions.weights(point)
        place = 0
        if weights.any() and random.random() >= self.blindness:
            place = int(weights.cumsum().searchsorted(random.random() * weights.sum(), "right"))
        self.choice = choices[place]
        if self.choice == BLIND:
            self.spell = round(LONGEST_BLIND ** random.random())
        elif self.choice == GUIDE:
            self.spell = round(self.length * random.uniform(1, GUIDE_SPELL))
        else:
            self.spell = round(self.guide.teachers[self.choice].length * random.uniform(1, SKILL_SPELL))
        if self.skills:
            self.starts.append((point[0], place, self.buffer.episode_steps))

    # Learning.

    def _learn(self) -> None:
        """From the episodes that have ended since it last did."""
        buffer = self.buffer
        if self.episodes == buffer.episodes:
            return
        steps = buffer.transitions(buffer.recorded - self.read_until)
        for episode in split_episodes(steps):
            if self.episodes <= (number := int(episode.episodes[0])) < buffer.episodes:
                self._learn_episode(episode, number)
        self.episodes, self.read_until = buffer.episodes, buffer.recorded - buffer.episode_steps - 1
        self.guide.catch_up()

    def _compare_reach(self) -> None:
        """Before any success, a guide that sees far fewer states than blind play does is taken for wrong."""
        if self.guide.count or not self.guide.forest or self.blindness not in self.reach or not self.trail:
            return
        self.reach[self.blindness].append(len(self.trail))
        if all(self.reach.values()) and np.mean(self.reach[0]) < LEAST_REACH * np.mean(self.reach[1]):
            self.guide.distrust()

    def _learn_episode(self, steps: Transitions, number: int) -> None:
        succeeded = self._succeeded(steps, number)
        self.outcomes.append(succeeded)
        self.rate += RECENCY * (succeeded - self.rate)
        if succeeded:
            path, step = steps[erase_loops(steps.states)], max(RECENCY, 1 / sum(self.outcomes))
            self.guide.add(lessons_along(path, self.problem.features, self.problem.actions))
            self.takers = np.append(self.takers, path.options)[-SHOWN_STEPS:]
            self.length += step * (len(path) - self.length)
            self.worth += step * (float(self.buffer.returns[number]) - self.worth)
        if self.starts:
            points, choices, times = map(np.array, zip(*self.starts, strict=True))
            self.regions.add(points, choices, succeeded * 0.99 ** (len(steps) - times))
            self.starts = []

    def _succeeded(self, steps: Transitions, number: int) -> bool:
        """Where nothing judges, a prize at the end is a success. Rewards on the way rank the episodes."""
        if self.is_judged():
            return bool(self.buffer.results[number, 2])
        on_the_way, last = steps.rewards[:-1], steps.rewards[-1]
        if last > on_the_way.max(initial=0.0):
            return True
        returns = self.buffer.returns[: number + 1][-RANKED_EPISODES:]
        return bool(on_the_way.any() and rank_by_return(returns)[-1])

    # The `HeadStart` verbs that it has.

    def set_lessons(self, sources: Sequence[Source]) -> None:
        features, teachers = self.problem.features, []
        for source in sources:
            if len(lessons := traced_lessons(source.solution, features)):
                forest = Forest.of(lessons.trees(self.guide.actions, self.guide.random))
                complete = len(shared_columns(features, source.policy.features)[0]) == len(features.names)
                length = float(np.median(np.unique(source.solution.traces.episodes, return_counts=True)[1]))
                teachers.append(Teacher(source.name, lessons, forest, length, complete))
        self._teach(teachers)

    def _teach(self, teachers: list[Teacher]) -> None:
        self.guide.learn_from(teachers)
        self.rate = 1.0 if teachers else self.rate
        self.problem.shares = {teacher.name: 1 / len(teachers) for teacher in teachers}
        self.skills = [number for number, teacher in enumerate(teachers) if not teacher.complete]
        self.regions = Regions(2 + len(self.skills), len(self.problem.features.names), self.guide.random)
        self.spell, self.starts = 0, []

    def set_experience(self, solution: Solution) -> None:
        if len(lessons := traced_lessons(solution, self.problem.features)):
            self.guide.add(lessons)
            self.outcomes = [True] * WARM_UP
            if isinstance(policy := solution.policy, ForestPolicy):
                self.guide.keep(policy.forest)
                self.worth = policy.worth
            self.guide.catch_up()

    def drop_prior(self) -> None:
        self._teach([])
