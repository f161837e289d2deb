"""Ctrl-C, put off until a change is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def held_interrupts() -> Iterator[None]:
    """A first Ctrl-C takes effect at the end of the block, and a second one at once."""
    previous, held = signal.getsignal(signal.SIGINT), list[Any]()
    if not callable(previous) or threading.current_thread() is not threading.main_thread():
        yield
        return

    def hold(*arguments: Any) -> None:
        signal.signal(signal.SIGINT, previous)
        held.extend(arguments)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if held:
        previous(*held)
