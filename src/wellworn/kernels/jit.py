"""The one way that this package compiles a function, and where the compiled code is cached."""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from platformdirs import user_cache_path

from wellworn.errors import WellwornError
from wellworn.kernels.cache import OptionalCache

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS = {"nogil": True, "error_model": "numpy"}
KEPT_FOLDERS, KEPT_SECONDS = 4, 24 * 3600  # a cache stays if it is among the latest used, or was used lately


@cache
def cache_folder() -> Path | None:
    """A folder for this exact source, or None where nothing can be written.

    Numba checks only a function's own file, so it would serve stale code after a callee changed.
    """
    try:
        users_folder = numba.config.CACHE_DIR
        root = Path(users_folder, "wellworn").absolute() if users_folder else user_cache_path("wellworn")
        if not root.is_absolute():  # there is no home for "~" to stand for
            return None
        folder = root / _source_digest()
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            _remove_disused(root)
        os.utime(folder)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None


def _source_digest() -> str:
    """Of the modules with kernels, and those they import, whose constants and structs are compiled in."""
    package = Path(__file__).parents[1]
    sources = {
        ".".join(path.relative_to(package).with_suffix("").parts): path.read_bytes()
        for path in sorted(package.rglob("*.py"))
    }
    compiled = {name for name, source in sources.items() if re.search(rb"@(kernel|inlined|method)", source)}
    imported = {x.decode() for name in compiled for x in re.findall(rb"from wellworn\.(\S+)", sources[name])}
    relevant = [source for name, source in sources.items() if name in compiled | imported]
    return hashlib.sha256(b"".join([str(numba.config.BOUNDSCHECK).encode(), *relevant])).hexdigest()[:16]


def _remove_disused(root: Path) -> None:
    with suppress(OSError):  # another process may be doing the same
        folders = sorted(root.glob("[0-9a-f]" * 16), key=os.path.getmtime)
        for folder in folders[:-KEPT_FOLDERS]:
            if os.path.getmtime(folder) < time.time() - KEPT_SECONDS:
                shutil.rmtree(folder)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first call, without the GIL, and keep the result on disk."""
    if numba.config.DISABLE_JIT:
        raise WellwornError(
            "NUMBA_DISABLE_JIT is set, but wellworn's learners exist only as compiled code. Unset it."
        )
    folder, users_folder = cache_folder(), numba.config.CACHE_DIR
    # Numba reads the setting as it decorates, so the user's own functions are not affected.
    numba.config.CACHE_DIR = str(folder)
    try:
        compiled = numba.njit(**OPTIONS, **options)(function)
        if folder is not None:
            compiled._cache = OptionalCache(function)  # where cache=True puts Numba's own
        return compiled
    finally:
        numba.config.CACHE_DIR = users_folder


def inlined(function: Function) -> Function:
    """A kernel that is merged into its callers: for the small helpers of a hot loop."""
    return kernel(function, forceinline=True)
