"""Which of an earlier task's actions does each of the new task's actions stand for?"""

import numpy as np

from wellworn.arrays import Floats, Ints
from wellworn.core import constants
from wellworn.core.events import Event, Kind

MAX_MATCHED_ACTIONS = 64


def match_actions(support: Floats) -> Ints:
    """The one-to-one order with the most `support` (new actions, old actions), in log-likelihood.

    An action keeps its own name unless the evidence against that is clear.
    """
    same = np.arange(len(support))
    support = support + constants.LOYALTY * np.eye(len(support))
    if len(support) > MAX_MATCHED_ACTIONS or (support.argmax(axis=1) == same).all():
        return same
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(support, maximize=True)[1])


def balanced(actions: Ints, count: int) -> Floats:
    """(steps, actions): flags, scaled so that all actions weigh about the same. A steady error then favours
    no order."""
    counts = np.bincount(actions, minlength=count)
    return np.eye(count)[actions] * np.minimum(1, counts[counts > 0].min() * 2 / np.maximum(counts, 1))


def matching_events(orders: dict[str, Ints]) -> list[Event]:
    """One for each source whose actions have other names here."""
    return [
        Event(
            Kind.MATCHED_ACTIONS,
            f"Actions {list(range(len(order)))} here were matched to actions {order.tolist()} of {name!r}.",
        )
        for name, order in orders.items()
        if (order != np.arange(len(order))).any()
    ]
