"""A user's own method and learner."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest
from stepping import assert_same, drive, small_room

import wellworn as ww


@dataclass
class Oldest(ww.Method):
    """Starts from the oldest task's values, and lets go of them after some episodes."""

    name = "oldest"
    episodes: int = 3

    def choose_sources(self, shelf, problem, random):
        return shelf.everything()[:1]

    def start(self, learner, sources, problem):
        learner.set_values(ww.Values(sources[0].policy.values, sources[0].solution.states))
        return ww.Review(episode=self.episodes)

    def review(self, learner, problem):
        problem.let_go("mine", f"Let go after {len(problem.episodes)} episodes.")
        return ww.Review()


class QLearning:
    def __init__(self):
        self.values, self.taken, self.firsts, self.lasts = np.zeros((500, 6)), None, 0, 0

    def respond(self, step):
        state = step.observation
        self.firsts, self.lasts = self.firsts + step.first, self.lasts + step.last
        if not step.first:
            self.values[self.taken] = step.reward + (
                0 if step.terminated else 0.99 * self.values[state].max()
            )
        self.taken = state, int(self.values[state].argmax())
        return self.taken[1]

    def policy(self):
        return self.values.argmax(axis=1).__getitem__


def test_a_method_gives_a_head_start_and_is_asked_again_when_it_wants():
    library = ww.Library()
    for goal in (2, 5), (0, 3):
        library.add(ww.learn(small_room(goal=goal), episodes=100, seed=0))
    run = ww.learn(small_room(), library=library, method=Oldest(), episodes=5, seed=0)
    assert (run.method, run.sources) == ("oldest", {})
    assert run.episodes["steps"][:3].tolist() == [7, 7, 7]
    assert "Step 21: Let go after 3 episodes." in run.notes
    assert library.add(run).about["method"] == "oldest"


def test_without_a_source_a_method_is_scratch():
    run = ww.learn(small_room(), library=ww.Library(), method=Oldest(), episodes=5, seed=0)
    assert_same(run, ww.learn(small_room(), episodes=5, seed=0))


def test_a_method_can_be_compared():
    found = ww.compare([small_room()] * 2, [Oldest(episodes=100), "last"], 4, episodes=20, jobs=1)
    assert found.verdicts == {"oldest": "helped", "last": "helped"}
    with pytest.raises(ww.WellwornError, match="Two of the methods are called 'oldest'"):
        ww.compare([small_room()] * 2, [Oldest(1), Oldest(2)])


def test_a_learner_sees_every_step_and_its_run_serves_the_built_in_one():
    env, learner, library = gym.make("Taxi-v4"), QLearning(), ww.Library()
    run = ww.learn(env, learner=learner, episodes=1200, seed=0)
    assert (learner.firsts, learner.lasts, run.learner) == (1200, 1200, "QLearning")
    assert ww.evaluate(run.policy, env, seed=0).mean > 5
    assert ww.evaluate(library.add(run).policy, env, seed=0).mean > 5
    helped, alone = (ww.learn(env, library=x, episodes=20, seed=1) for x in (library, None))
    assert helped.steps < 0.75 * alone.steps


def test_a_learner_can_be_stepped_and_resumed():
    env = gym.make("Taxi-v4")
    whole = ww.learn(env, learner=QLearning(), episodes=12, seed=0)
    parts = ww.learn(env, resume=ww.learn(env, learner=QLearning(), episodes=5, seed=0), episodes=7)
    assert parts.episodes.tolist() == whole.episodes.tolist()
    agent = drive(ww.Agent(env.observation_space, env.action_space, learner=QLearning()), env, 2, seed=0)
    assert len(agent.run().episodes) == 2


@pytest.mark.parametrize("keywords", [{"method": object()}, {"learner": object()}, {"learner": QLearning}])
def test_other_objects_are_refused(keywords):
    with pytest.raises(ww.WellwornError, match=next(iter(keywords))):
        ww.learn(gym.make("Taxi-v4"), episodes=1, **keywords)
