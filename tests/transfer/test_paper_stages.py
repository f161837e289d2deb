import gymnasium as gym
import numpy as np

import wellworn as ww
from wellworn.learners.sweeping.plan import best_value
from wellworn.papers.lvq.growing import flag_prototypes
from wellworn.papers.lvq.method import learnt_pairs
from wellworn.reproductions.lvq_maze.scoring import maze_env


def test_lvq_paper_goes_through_the_three_stages():
    library, runs = ww.Library(), []
    for layout, episodes in ("A", 300), ("B", 150), ("C", 1):
        keywords = {"method": "lvq-paper", "adapting_episodes": 150, "max_episode_steps": 100, "seed": 0}
        runs.append(ww.learn(maze_env(layout), library=library, episodes=episodes, **keywords))
        library.add(runs[-1], layout)
    assert [run.learner for run in runs] == ["q", "ModifiedLVQ", "q"]
    adapted = runs[1].policy.codebook
    assert len(adapted) > len(runs[1].training.method.guide)
    common = flag_prototypes(adapted, *learnt_pairs(runs[0].solution)).common_policy()
    assert np.array_equal(runs[2].training.method.guide.points, common.points)


def test_lvq_papers_step_size_is_constant():
    class Coin(gym.Env):
        observation_space = action_space = gym.spaces.Discrete(1)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            return 0, float(self.np_random.integers(2)), True, False, {}

    run, value = ww.learn(Coin(), method="lvq-paper", episodes=200, seed=0), 0.0
    for reward in run.episodes["return"]:
        value += 0.5 * (reward - value)
    assert np.isclose(run.values(0)[0], value)


def test_a_papers_method_is_judged_against_its_own_learner():
    same = [gym.make("wellworn/Rooms-v0", map="S...\n...G")] * 2
    found = ww.compare(same, ["lvq-paper"], seeds=3, episodes=20, jobs=1, guide_share=0.0)
    # Without its guide it is that learner, which is far slower than the default.
    assert found.table["lvq-paper"]["regret_ratio"] == 1


def test_ilpss_papers_options_pass_their_values_on():
    library = ww.Library()
    library.add(ww.learn(gym.make("wellworn/Rooms-v0", vary="dynamics"), steps=10_000, seed=0))
    env = gym.make("wellworn/Rooms-v0", task=1, vary="dynamics")
    learner = ww.learn(env, library=library, method="ilpss-paper", steps=3000, seed=0).training.learner
    rows = learner.table.count
    plan, allowed = learner.planner.plain, learner.planner.model.allowed[:rows]
    values = np.where(allowed, plan.q[:rows], -np.inf)
    by_option = values[:, 4:].max(axis=1) > values[:, :4].max(axis=1) + 0.1
    assert by_option.any()
    for row in np.flatnonzero(by_option):
        assert best_value(learner.planner.model, plan, row) == values[row].max()
