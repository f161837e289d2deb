import numpy as np
import pytest

from wellworn import WellwornError
from wellworn.papers.lvq.growing import flag_prototypes, growing_lvq, lvq_pass
from wellworn.skills.prototypes.nearest import Prototypes
from wellworn.tasks.maze import CameraMazeEnv


def test_a_winner_approaches_its_own_class_and_flees_the_other():
    points, both = np.array([[0.0, 10.0]]), np.arange(2)
    lvq_pass(points, both, np.ones(1), np.array([[2.0], [6.0]]), np.array([0, 0]), both, 0.5)
    assert points.tolist() == [[1, 12]]


@pytest.mark.parametrize("passes", [1, 200])
def test_growth_ends_with_every_state_right(passes):
    maze = CameraMazeEnv(layout="A").maze
    actions = maze.optimal_actions.argmax(axis=1)
    prototypes = growing_lvq(maze.observations, actions, passes=passes)
    assert np.array_equal(prototypes.act(maze.observations), actions)
    assert len(prototypes) < 276


def test_one_state_with_two_labels_ends_with_the_commoner():
    prototypes = growing_lvq([[0.0], [0.0], [0.0], [1.0]], [0, 2, 2, 0])
    assert len(prototypes) == 2
    assert prototypes.act([[0], [1]]).tolist() == [2, 0]


def test_both_readings_of_the_common_policy():
    prototypes = Prototypes([[0.0, 10, 20, 30, 40]], [0, 0, 1, 1, 1], [1.0])
    flags = flag_prototypes(prototypes, [[1], [11], [19], [21]], [0, 1, 0, 1])
    assert flags.counts() == {"correct only": 1, "wrong only": 1, "both": 1, "nothing": 2}
    assert flags.common_policy().points.tolist() == [[0]]
    assert flags.common_policy(keep_both=True).points.tolist() == [[0, 20]]
    assert flag_prototypes(prototypes, [[1]], [1]).common_policy() is None


@pytest.mark.parametrize("actions", [[0], [0, -1], [0.5, 1]])
def test_bad_labels_are_refused(actions):
    with pytest.raises(WellwornError, match="one action index"):
        growing_lvq([[0], [1]], actions)
