"""The errors that a user can cause, and the checks that several modules share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType
from typing import Any


class WellwornError(Exception):
    """Base of every error that a user can cause. The message names the value, the cause and the remedy."""

    run: Any = None  # the run so far, if it comes out of `learn` once learning has begun


def unknown(kind: str, name: object, known: Iterable[str]) -> WellwornError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    names = list(known)
    nearest = get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    return WellwornError(f"Unknown {kind} {name!r}.{hint} Choose from: {choices or '(there are none)'}.")


def whole_number(name: str, value: object, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise WellwornError(f"{name}={value!r} is not usable: give a whole number of at least {least}.")
    return int(value)


def fraction(name: str, value: object) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise WellwornError(f"{name}={value!r} is not usable: give a number from 0 to 1.")
    return float(value)


def check_functions(**optional: object) -> None:
    for name, function in optional.items():
        if function is not None and not callable(function):
            raise WellwornError(f"{name}={function!r} is not a function. Pass one, or leave it out.")


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise WellwornError(
            f'{module} is not installed. In your wellworn clone, run: pip install ".[{extra}]"'
        ) from error
