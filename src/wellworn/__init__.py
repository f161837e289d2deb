"""Lifelong reinforcement learning: keep what solved tasks taught, and learn the next one faster."""

import lazy_loader
from gymnasium import register

__version__ = "0.2.0.dev0"

# The names in __init__.pyi load on first use, so that `wellworn --help` does not wait for Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register("wellworn/Rooms-v0", "wellworn.tasks.rooms:RoomsEnv", max_episode_steps=2000)
register("wellworn/CameraMaze-v0", "wellworn.tasks.maze:CameraMazeEnv", max_episode_steps=500)
register("wellworn/SoccerDrill-v0", "wellworn.tasks.soccer:make_drill")
register("wellworn/Store-v0", "wellworn.tasks.store:StoreEnv", max_episode_steps=100)
register("wellworn/Battery-v0", "wellworn.tasks.battery:BatteryEnv", max_episode_steps=72)
