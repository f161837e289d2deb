"""The drill as a Gymnasium env, on either back end."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.compiled import TERMINATED, CompiledEnv
from wellworn.errors import WellwornError, unknown, whole_number
from wellworn.tasks.soccer import drill, picture
from wellworn.tasks.soccer.match import Match, match_at
from wellworn.tasks.soccer.physics import Record
from wellworn.tasks.soccer.teams import team_for

BACKENDS = ("simulator", "server")


class SoccerDrillEnv(CompiledEnv):
    """Two attackers try to bring the ball over a line that two defenders guard.

    One step is one decision of whichever attacker has the ball, and lasts one or more cycles.

    ## Actions
    0 holds the ball, 1 passes, 2 dribbles.

    ## Observations
    Eight distances in metres and an angle in degrees, named by `feature_names`.

    ## Rewards
    1 for crossing the line at its middle, falling to 0.2 at its ends. Otherwise 0.

    ## Episode end
    A success, an interception, the ball going out, or 100 cycles. Each counts as `terminated`.

    ## Arguments
    `task` picks the defenders: 0 to 3 are the ILPSS paper's teams, and higher numbers vary them.
    """

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["rgb_array"], "render_fps": 10}  # type: ignore[misc]
    feature_names = tuple(drill.FEATURES)
    action_names = drill.ACTIONS

    def __init__(self, task: int = 0, render_mode: str | None = None) -> None:
        if render_mode is not None and render_mode not in self.metadata["render_modes"]:
            raise unknown("render mode", render_mode, self.metadata["render_modes"])
        self.task, self.render_mode = whole_number("task", task), render_mode
        self.team = team_for(self.task)
        state = np.zeros(1, drill.DRILL)
        state["team"], state["outcome"] = self.team, drill.TIME  # nothing to play before a reset
        super().__init__(
            gym.spaces.Box(0.0, np.array(drill.FEATURE_LIMITS, np.float32)),
            gym.spaces.Discrete(len(drill.ACTIONS)),
            drill.reset,
            drill.simulated_step,
            state.view(np.float64),
        )

    @property
    def state(self) -> Record:
        """`world`, seen as the record that the drill's kernels work on."""
        return self.world.view(drill.DRILL)[0]

    @property
    def trace(self) -> Floats:
        """This episode's positions, (cycles + 1, 5, 2): x and y of two attackers, two defenders, the ball."""
        places = self.state["trace"][: self.state["cycle"] + 1]
        return np.stack([places.real, places.imag], axis=-1)

    @property
    def total_cycles(self) -> int:
        """The cycles played since the env was made."""
        return int(self.state["total_cycles"])

    @property
    def outcome(self) -> str:
        """One of "playing", "success", "intercepted", "out" and "time"."""
        return drill.OUTCOMES[self.state["outcome"]]

    def render(self) -> Array | None:
        return picture.draw(self.trace) if self.render_mode else None


class ServerDrillEnv(SoccerDrillEnv):
    """The same drill, with each cycle played by rcssserver. Its noise cannot be seeded."""

    def __init__(
        self, task: int = 0, render_mode: str | None = None, host: str = "127.0.0.1", port: int = 6000
    ) -> None:
        super().__init__(task, render_mode)
        if whole_number("port", port, least=1) > 65534:
            raise WellwornError(f"port={port} is too high: give the server's player port, at most 65534.")
        self._match: Match | None = match_at(str(host), int(port))
        self._match.join()
        self.step_kernel = self._step_on_server

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        # Overriding `step` is what keeps a learner from calling `step_kernel` in compiled code.
        return super().step(action)

    def _step_on_server(self, world: Floats, random: Array, action: int, out: Floats) -> tuple[float, int]:
        if self._match is None:
            raise WellwornError("This soccer env is closed. Make a new one with gym.make.")
        state = self.state
        if state["outcome"] != drill.PLAYING:
            return 0.0, TERMINATED
        drill.begin(state, action)
        while True:
            drill.command(state, random)
            self._match.advance(state["pitch"]["bodies"])
            if drill.referee(state, random):
                return drill.report(state, out)

    def close(self) -> None:
        if self._match is not None:
            self._match.leave()
        self._match = None


def make_drill(
    task: int = 0, render_mode: str | None = None, backend: str = "simulator", **address: Any
) -> SoccerDrillEnv:
    """What `gym.make` calls. With `backend="server"`, `host` and `port` say where the server is."""
    if backend not in BACKENDS:
        raise unknown("backend", backend, BACKENDS)
    for name in address:
        if name not in ("host", "port"):
            raise unknown("argument", name, ("task", "render_mode", "backend", "host", "port"))
        if backend != "server":
            raise WellwornError(f'{name}={address[name]!r} is for the real server. Add backend="server".')
    if backend == "server":
        return ServerDrillEnv(task, render_mode, **address)
    return SoccerDrillEnv(task, render_mode)


# `gym.make` reads this to offer the "human" and "rgb_array_list" modes through its wrappers.
make_drill.metadata = SoccerDrillEnv.metadata  # type: ignore[attr-defined]
