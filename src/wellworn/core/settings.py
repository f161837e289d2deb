"""The learner's settings. None means a default that suits the learner and the representation."""

from dataclasses import dataclass, replace
from numbers import Real

from wellworn.errors import WellwornError, fraction, unknown, whole_number

LEARNERS = ("auto", "q", "sarsa", "sweeping", "neural", "imitation")
REPRESENTATIONS = ("auto", "linear", "table", "tiles")  # "linear" is whichever of the last two suits


@dataclass(frozen=True)
class Tuning:
    alpha: float  # the first step size
    least_alpha: float
    patience: float
    trace_decay: float
    epsilon: float
    epsilon_decay: float = 0.0  # epsilon falls by exp(-epsilon_decay) an episode
    least_epsilon: float = 0.0


TILES = Tuning(alpha=0.5, least_alpha=0.02, patience=30, trace_decay=0.9, epsilon=0.0)
_TABLE = Tuning(alpha=1.0, least_alpha=0.002, patience=4, trace_decay=0.7, epsilon=0.1)
TABLES = {
    "q": _TABLE,
    # Sarsa learns the value of its own exploring, so that has to fade.
    "sarsa": replace(_TABLE, alpha=0.5, epsilon_decay=0.002, least_epsilon=0.005),
    "sweeping": replace(_TABLE, epsilon=0.0),
}


@dataclass(frozen=True)
class Settings:
    learner: str = "auto"
    gamma: float = 0.99
    representation: str = "auto"
    tiles: int | None = None
    tilings: int | None = None
    alpha: float | None = None
    epsilon: float | None = None
    epsilon_decay: float | None = None
    trace_decay: float | None = None
    initial_value: float | None = None

    def __post_init__(self) -> None:
        for name, known in ("learner", LEARNERS), ("representation", REPRESENTATIONS):
            if getattr(self, name) not in known:
                raise unknown(name, getattr(self, name), known)
        for name in "gamma", "alpha", "epsilon", "epsilon_decay", "trace_decay":
            if getattr(self, name) is not None or name == "gamma":
                fraction(name, getattr(self, name))
        value = self.initial_value
        if value is not None and not (isinstance(value, Real) and abs(value) < 1e300):
            raise WellwornError(f"initial_value={value!r} is not usable: give a finite number.")
        for name in "tiles", "tilings":
            if getattr(self, name) is not None:
                whole_number(name, getattr(self, name), 1)
        for name, default in vars(Settings()).items() if self.learner in ("neural", "imitation") else ():
            if name not in ("learner", "gamma") and getattr(self, name) != default:
                raise WellwornError(
                    f"{name}={getattr(self, name)!r} is a setting of tables and tiles, which "
                    f"learner={self.learner!r} does not have. Leave out one of the two."
                )
        if self.learner == "sweeping" and self.wants_tiles:
            raise WellwornError(
                "learner='sweeping' needs a table, and tiles were asked for. Use 'sarsa' or 'q' with tiles."
            )

    def tuning(self, learner: str, tiled: bool) -> Tuning:
        """The defaults, overridden by what was given. A given alpha or epsilon stays as it is."""
        tuning = TILES if tiled else TABLES[learner]
        if self.alpha is not None:
            tuning = replace(tuning, alpha=self.alpha, least_alpha=self.alpha)
        if self.epsilon is not None:
            tuning = replace(tuning, epsilon=self.epsilon, epsilon_decay=0.0, least_epsilon=0.0)
        if self.epsilon_decay is not None:
            tuning = replace(tuning, epsilon_decay=self.epsilon_decay, least_epsilon=0.0)
        return tuning if self.trace_decay is None else replace(tuning, trace_decay=self.trace_decay)

    @property
    def wants_tiles(self) -> bool:
        return self.representation == "tiles" or (
            self.representation != "table" and (self.tiles, self.tilings) != (None, None)
        )

    @property
    def wants_table(self) -> bool:
        return self.representation == "table" or self.learner == "sweeping"
