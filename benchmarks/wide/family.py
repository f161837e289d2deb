"""What a family of tasks must offer."""


class Family:
    """An instance is one seed's world: whatever its tasks share, such as a map, is drawn in `__init__`.

    A family may also define `shortcut`, `prize` or `hazard`. Each takes a generator and returns two MDPs:
    a task, and the same task with an improvement that its best policy would never come across.
    """

    has_goal = False  # whether an ending with a positive reward is what the task is about

    def __init__(self, random):
        pass

    def related(self, random):
        """Draw a task, as an MDP. All of a family's tasks have the same shape and actions."""
        raise NotImplementedError

    def unrelated(self, random):
        """A task with the same spaces, and nothing else in common."""
        other = type(self)(random).related(random)
        return other.with_shuffled_states(random).with_permuted_controls(random)

    def other_payoffs(self, task, random):
        """The moves of `task` with other rewards, or None if there is no sensible such task."""
        return None if self.has_goal else task.with_shuffled_payoffs(random)
