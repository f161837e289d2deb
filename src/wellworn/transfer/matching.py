"""Which of an earlier task's actions does each of the new task's actions stand for?"""

import numpy as np

from wellworn.arrays import Floats, Ints

MAX_MATCHED_ACTIONS = 64


def match_actions(support: Floats, loyalty: float) -> Ints:
    """The one-to-one order with the most `support` (new actions, old actions), in log-likelihood.

    An action keeps its own name unless the evidence against that exceeds `loyalty`.
    """
    same = np.arange(len(support))
    support = support + loyalty * np.eye(len(support))
    if len(support) > MAX_MATCHED_ACTIONS or (support.argmax(axis=1) == same).all():
        return same
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(support, maximize=True)[1])


def softmax(scores: Floats) -> Floats:
    weights = np.exp(scores - scores.max())
    return np.asarray(weights / weights.sum())


def relabelled(order: Ints) -> bool:
    return bool((order != np.arange(len(order))).any())


def relabelling(name: str, order: Ints) -> str:
    return f"Actions {list(range(len(order)))} here were matched to actions {order.tolist()} of {name!r}."
