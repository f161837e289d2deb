"""What each start of a classic control task is worth, by a search in its true equations."""

import numpy as np
from scipy.ndimage import map_coordinates

WIDEST = 1500  # states that a search keeps at each step


def _fewest_steps(start, step, cell, promise):
    """Breadth first, with the most promising state of each cell. `step` gives states, and whether any won."""
    states = np.array(start, float)[:, None]
    for count in range(1, 500):
        states, won = step(np.tile(states, 3), np.repeat([-1.0, 0.0, 1.0], states.shape[1]))
        if won.any():
            return count
        states = states[:, np.argsort(-promise(states))]
        cells = np.ravel_multi_index((states / np.c_[cell] + 2000).astype(int), [4000] * len(cell))
        states = states[:, np.sort(np.unique(cells, return_index=True)[1])[:WIDEST]]
    return 500


def mountain_car(core, starts, won=lambda x, v: (x >= 0.5) & (v >= 0)):
    def step(states, push):
        v = np.clip(states[1] + push * core.force - np.cos(3 * states[0]) * core.gravity, -0.07, 0.07)
        x = np.clip(states[0] + v, -1.2, 0.6)
        v = np.where(x == -1.2, np.maximum(v, 0), v)
        return np.array([x, v]), won(x, v)

    def energy(states):
        return states[1] ** 2 / 2 + core.gravity * np.sin(3 * states[0]) / 3

    return [-_fewest_steps(start, step, [0.02, 0.002], energy) for start in starts]


def acrobot(core, starts):
    def slopes(states, torque):
        return np.array(core._dsdt(np.vstack([states, torque]))[:4])

    def step(states, torque):
        k1 = slopes(states, torque)
        k2 = slopes(states + core.dt / 2 * k1, torque)
        k3 = slopes(states + core.dt / 2 * k2, torque)
        states = states + core.dt / 6 * (k1 + 2 * k2 + 2 * k3 + slopes(states + core.dt * k3, torque))
        states[:2] = (states[:2] + np.pi) % (2 * np.pi) - np.pi
        states[2:] = np.clip(states[2:].T, *np.outer([-1, 1], [core.MAX_VEL_1, core.MAX_VEL_2])).T
        return states, -np.cos(states[0]) - np.cos(states[0] + states[1]) > 1

    def energy(states):
        first, second, one, other = states
        m1, m2, length, inertia = core.LINK_MASS_1, core.LINK_MASS_2, core.LINK_LENGTH_1, core.LINK_MOI
        moving = (m1 / 4 + m2 * length**2 + inertia) * one**2 + (m2 / 4 + inertia) * (one + other) ** 2
        moving += m2 * length * np.cos(second) * one * (one + other)
        return moving / 2 - 9.8 * ((m1 / 2 + m2 * length) * np.cos(first) + m2 / 2 * np.cos(first + second))

    return [1 - _fewest_steps(start, step, [0.1, 0.1, 0.2, 0.3], energy) for start in starts]


def pendulum(core, starts, sign=1.0, size=121):
    """The returns of the policy that dynamic programming finds on a grid."""

    def outcomes(angle, speed, torques):
        torque = np.linspace(-2, 2, torques)[:, None]
        reward = -sign * (angle**2 + 0.1 * speed**2 + 0.001 * torque**2)
        pull = 1.5 * core.g / core.l * np.sin(angle) + 3 * torque / (core.m * core.l**2)
        speed = np.clip(speed + pull * core.dt, -8, 8)
        angle = (angle + speed * core.dt + np.pi) % (2 * np.pi) - np.pi
        return reward, angle, speed, np.array([angle / np.pi + 1, speed / 8 + 1]) * (size - 1) / 2

    grid = np.meshgrid(np.linspace(-np.pi, np.pi, size), np.linspace(-8, 8, size), indexing="ij")
    (reward, _, _, places), values = outcomes(*map(np.ravel, grid), 5), np.zeros((size, size))
    for _ in range(150):
        values = (reward + map_coordinates(values, places, order=1)).max(axis=0).reshape(size, size)
    (angle, speed), earned = np.transpose(starts), 0.0
    for _ in range(200):
        reward, angle, speed, places = outcomes(angle, speed, 21)
        best = (reward + map_coordinates(values, places, order=1)).argmax(axis=0), np.arange(len(starts))
        earned, angle, speed = earned + reward[best], angle[best], speed[best]
    return earned
