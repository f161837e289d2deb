"""A family as users give it, turned into named makers of fresh envs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice
from typing import Any, Self

from wellworn.errors import WellwornError, whole_number
from wellworn.families.makers import Maker, checked_maker, opened
from wellworn.families.recipes import Env, Recipe
from wellworn.spaces.description import describe, spelled
from wellworn.spaces.features import offered_features
from wellworn.spaces.flat import Observations
from wellworn.spaces.sharing import REMEDY
from wellworn.spaces.wrappers import check_single

Family = Mapping[str, Callable[[], Env]]
DEFAULT_TASKS, MAX_TASKS = 5, 1000


def resolve(
    family: Any,
    tasks: int | Iterable[Any] | None = None,
    reset_options: dict[str, Any] | None = None,
    for_library: bool = True,
    features: Callable[[Any], Any] | None = None,
) -> dict[str, Maker]:
    """Each env is made once and copied for every run, so all runs meet the very same task."""
    named = _entries(family, tasks)
    if not 2 <= len(named) <= MAX_TASKS:
        raise WellwornError(
            f"The family has {len(named) if len(named) < 2 else 'too many'} task(s). Give from 2 to "
            f"{MAX_TASKS:,}: the first fills the library, and the later ones show whether it helped."
        )
    makers, spaces, checked = {}, dict[str, _Spaces](), dict[int, Maker]()
    for name, (_, entry) in zip(distinct([name for name, _ in named]), named, strict=True):
        is_factory = isinstance(entry, type) or (callable(entry) and not hasattr(entry, "step"))
        if id(entry) in checked and not is_factory:
            makers[name] = checked[id(entry)]
            continue
        env = entry() if is_factory else entry
        check_single(env)
        makers[name] = checked[id(entry)] = checked_maker(
            name, env, entry if is_factory else None, reset_options
        )
        if for_library:  # only now, as a reset may settle the spaces
            spaces[name] = _Spaces.of(env, features)
    for name, own in list(spaces.items())[1:]:
        if not any(own.can_use(other) for other in spaces.values() if other is not own):
            raise WellwornError(
                f"The first task has {next(iter(spaces.values()))}, but {name!r} has {own}. Compare them "
                f"apart, or wrap them to have the same spaces. {REMEDY}"
            )
    return makers


@dataclass(frozen=True, eq=False)
class _Spaces:
    observations: str
    actions: str
    parts: set[str] | None  # their names, or None where only running a function would tell

    @classmethod
    def of(cls, env: Env, features: Callable[[Any], Any] | None) -> Self:
        observations = Observations(describe(env.observation_space))
        parts = None if features or offered_features(env) else set(observations.parts())
        return cls(str(observations), spelled(describe(env.action_space)), parts)

    def __str__(self) -> str:
        return f"observations {self.observations} and actions {self.actions}"

    def can_use(self, other: Self) -> bool:
        named = self.parts is None or other.parts is None or bool(self.parts & other.parts)
        return self.actions == other.actions and (named or self.observations == other.observations)


def _entries(family: Any, tasks: int | Iterable[Any] | None) -> list[tuple[str, Any]]:
    if callable(family) and not hasattr(family, "step"):
        tasks = DEFAULT_TASKS if tasks is None else tasks
        numbers = tasks if isinstance(tasks, Iterable) else range(whole_number("tasks", tasks))
        return [(f"task {x}", partial(family, x)) for x in islice(numbers, MAX_TASKS + 1)]
    if not isinstance(family, Iterable):
        raise WellwornError(
            f"{family!r:.200} is not a family. Pass a list of envs, a function from the task number to an "
            "env, or the path of a TOML file."
        )
    most = MAX_TASKS + 1 if tasks is None else min(whole_number("tasks", tasks), MAX_TASKS + 1)
    if isinstance(family, Mapping):
        named = [(str(name), entry) for name, entry in islice(family.items(), most)]
    else:
        named = [(f"task {number}", entry) for number, entry in enumerate(islice(family, most))]
    return [(name, Recipe(entry) if isinstance(entry, str) else entry) for name, entry in named]


def distinct(names: list[str]) -> list[str]:
    """A task may come twice, but a library needs a name for each visit."""
    taken: dict[str, None] = {}
    for name in names:
        choices = chain([name], (f"{name} ({visit})" for visit in count(2)))
        taken[next(choice for choice in choices if choice not in taken)] = None
    return list(taken)


def title_of(family: Family) -> str:
    with opened(next(iter(family.values()))) as env:
        spec = getattr(env, "spec", None)
        return str(spec.id if spec else type(getattr(env, "unwrapped", env)).__name__)
