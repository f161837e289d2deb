"""An exception on its way back from a worker.

Pickle would call the class with `error.args`, which fails for most constructors that take several arguments.
"""

import pickle
import traceback
from typing import Any, NamedTuple, Self

from wellworn.errors import WellwornError
from wellworn.families.copying import copy_of, pack, pickles


class WorkerTraceback(Exception):
    """Where a worker's exception arose."""


class Failure(NamedTuple):
    parts: bytes
    traceback: str

    @classmethod
    def of(cls, error: BaseException) -> Self:
        kind = next(x for x in type(error).__mro__ if pickles(x))
        arguments = [_sendable(x) for x in _built_in(kind).__reduce__(error)[1]]
        attributes = {name: _sendable(x) for name, x in vars(error).items()}
        return cls(pack((kind, arguments, attributes)), "\n" + "".join(traceback.format_exception(error)))

    def error(self) -> BaseException:
        try:
            kind, arguments, attributes = pickle.loads(self.parts)
            error: BaseException = _built_in(kind).__new__(kind, *arguments)
            _built_in(kind).__init__(error, *arguments)
        except Exception:
            return WellwornError(
                f"A worker raised an error that cannot be made again here. Mend its cause:{self.traceback}"
            )
        vars(error).update(attributes)
        error.__cause__ = WorkerTraceback(self.traceback)
        return error


def _built_in(kind: type) -> Any:
    return next(x for x in kind.__mro__ if x.__module__ == "builtins")


def _sendable(value: Any) -> Any:
    try:
        return copy_of(value)
    except Exception:
        return repr(value)


def other_release(worker: str) -> WellwornError:
    return WellwornError(
        f"The worker {worker} lacks this release of wellworn, Gymnasium, Numba, NumPy or SciPy, "
        "so its results could differ. Install the same releases on it."
    )
