"""Numba's cache on disk, made optional: a fault in it costs a compilation and never the run."""

from contextlib import suppress
from pickle import UnpicklingError
from typing import Any

from numba.core.caching import FunctionCache


class OptionalCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except (EOFError, UnpicklingError, OSError):  # a crash or a full disk cut a file short
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(EOFError, UnpicklingError, OSError):
            super().save_overload(sig, data)
