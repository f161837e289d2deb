"""A MuJoCo runner under other loads. Each task learns from the earlier ones' steps, rewritten for it.

pip install ".[mujoco]"
python examples/mujoco_loads.py [EPISODES]
"""

import sys

import gymnasium as gym

import wellworn as ww

episodes = int(sys.argv[1]) if sys.argv[1:] else 60
library = ww.Library()
for load in 0.0, 4.0, 2.0:
    env = gym.make("HalfCheetah-v5", max_episode_steps=250)
    env.unwrapped.model.body("torso").mass += load
    run, scratch = (ww.learn(env, episodes=episodes, library=x, seed=0) for x in (library, None))
    library.add(run, name=f"load {load}")
    helped, alone = run.episodes["return"].mean(), scratch.episodes["return"].mean()
    print(f"load {load} kg: mean return {helped:.0f} with the library, {alone:.0f} from scratch")
print(ww.evaluate(run.policy, env, episodes=5, seed=1))
