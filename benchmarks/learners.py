"""Steps a second through `ww.learn`, beside bare loops and the envs' own rates from the same run.

The JAX row appears if JAX is installed. It is a baseline only, never a dependency.
"""

import math
import time
from functools import partial
from importlib.util import find_spec

import gymnasium as gym
import numba
import numpy as np

import wellworn as ww
from wellworn.compiled import TERMINATED
from wellworn.rng import below, new_state, uniform
from wellworn.transfer.ilpss import Ilpss

ROOMS_STEPS, CAR_STEPS, PYTHON_STEPS = 20_000_000, 2_000_000, 100_000


def rate(work, steps):
    """The best of three, in CPU time, after a first call that compiles."""
    work(steps // 100)
    seconds = []
    for _ in range(3):
        started = time.process_time()
        work(steps)
        seconds.append(time.process_time() - started)
    return steps / min(seconds)


def learning(env, **settings):
    return lambda steps: ww.learn(env, steps=steps, seed=0, **settings)


@numba.njit
def bare_q(next_state, reward, ends, starts, random, steps):
    q, state = np.zeros(next_state.shape), starts[0]
    for _ in range(steps):
        action, ties = 0, 1
        for other in range(1, q.shape[1]):
            if q[state, other] > q[state, action]:
                action, ties = other, 1
            elif q[state, other] == q[state, action]:
                ties += 1
                action = other if uniform(random) * ties < 1 else action
        if uniform(random) < 0.1:
            action = below(random, q.shape[1])
        following, best = next_state[state, action], -math.inf
        for other in range(q.shape[1]):
            best = max(best, q[following, other])
        target = reward[state, action] + (0.0 if ends[state, action] else 0.99 * best)
        q[state, action] += 0.5 * (target - q[state, action])
        state = starts[below(random, len(starts))] if ends[state, action] else following
    return q


def jax_q(next_state, reward, ends, starts):
    import jax

    next_state, reward, ends, starts = map(jax.numpy.asarray, (next_state, reward, ends, starts))

    def step(carry, draws):
        q, state = carry
        explore, any_action, any_start = draws
        action = jax.numpy.where(explore, any_action, q[state].argmax())
        following, ended = next_state[state, action], ends[state, action]
        target = reward[state, action] + 0.99 * ~ended * q[following].max()
        q = q.at[state, action].add(0.5 * (target - q[state, action]))
        return (q, jax.numpy.where(ended, starts[any_start], following)), None

    random, steps = np.random.default_rng(0), ROOMS_STEPS // 10
    draws = (
        random.random(steps) < 0.1,
        random.integers(4, size=steps),
        random.integers(len(starts), size=steps),
    )
    draws = tuple(map(jax.numpy.asarray, draws))
    scan = jax.jit(lambda draws: jax.lax.scan(step, (jax.numpy.zeros(reward.shape), starts[0]), draws)[0][0])
    return rate(lambda _: scan(draws).block_until_ready(), steps)


@numba.njit
def car_reset(world, random, out):
    world[0], world[1] = -0.6 + 0.2 * uniform(random), 0.0
    out[0], out[1] = world[0], world[1]


@numba.njit
def car_step(world, random, action, out):
    speed = min(0.07, max(-0.07, world[1] + 0.001 * (action - 1) - 0.0025 * math.cos(3 * world[0])))
    world[0] = out[0] = max(-1.2, world[0] + speed)
    world[1] = out[1] = 0.0 if world[0] == -1.2 else speed
    return -1.0, TERMINATED if world[0] >= 0.5 else 0


@numba.njit
def bare_sarsa(random, steps):
    """Sarsa(0.9) with 8 tilings of 7 x 7 and sparse replacing traces, as `ww.learn` sets it up."""
    weights, places = np.zeros(8 * 64 * 3), np.full(8 * 64 * 3, -1)
    cells, levels, count = np.zeros(4096, np.int64), np.zeros(4096), 0
    world, state, active, values = np.zeros(2), np.zeros(2), np.zeros(8, np.int64), np.zeros(3)
    car_reset(world, random, state)
    reward, ended, past, age = 0.0, False, 0.0, 0
    for _ in range(steps):
        x, y = (state[0] + 1.2) / 1.8 * 7, min((state[1] + 0.07) / 0.14, 0.9999) * 7
        values[:] = 0.0
        for tiling in range(8):
            active[tiling] = 3 * (64 * tiling + 8 * int(x + tiling / 8) + int(y + tiling * 3 % 8 / 8))
            for action in range(3):
                values[action] += weights[active[tiling] + action]
        action = values.argmax()
        change = 0.02 * (reward + (0.0 if ended else 0.99 * values[action]) - past)
        stop, place = ended or age == 200, 0
        while place < count:
            weights[cells[place]] += change * levels[place]
            levels[place] *= 0.0 if stop else 0.99 * 0.9
            if levels[place] < 0.01:
                count -= 1
                places[cells[count]], places[cells[place]] = place, -1
                cells[place], levels[place] = cells[count], levels[count]
            else:
                place += 1
        if stop:
            car_reset(world, random, state)
            ended, age = False, 0
            continue
        past = 0.0
        for tiling in range(8):
            cell = active[tiling] + action
            past += weights[cell]
            if places[cell] < 0:
                places[cell], cells[count] = count, cell
                count += 1
            levels[places[cell]] = 1.0
        reward, flags = car_step(world, random, action, state)
        ended, age = flags > 0, age + 1
    return weights


def stepping(env):
    def work(steps):
        env.reset(seed=0)
        for action in np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist():
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return work


def by_hand(env, **settings):
    def work(steps):
        agent = ww.Agent(env.observation_space, env.action_space, seed=0, **settings)
        observation, info = env.reset(seed=0)
        for _ in range(steps):
            observation, reward, terminated, truncated, info = env.step(agent.act(observation, info))
            if agent.observe(observation, reward, terminated, truncated, info):
                observation, info = env.reset()

    return work


class KeepingItsSkills(Ilpss):
    """Letting go would leave no options to time."""

    explores = False

    def review(self, learner, problem):
        return ww.Review()


def library_of(envs, episodes, **settings):
    library = ww.Library()
    for seed, env in enumerate(envs):
        library.add(ww.learn(env, episodes=episodes, seed=seed, library=library, **settings))
    return library


def show(work, ours, baseline, theirs, target):
    print(
        f"{work:44}{ours:>12,.0f}  {ours / theirs:5.2f} x {baseline} ({theirs:,.0f}); target {target}",
        flush=True,
    )


def compiled_rows():
    rooms = gym.make("wellworn/Rooms-v0")
    model = [np.ascontiguousarray(part[:, :, 0]) for part in calm_moves(rooms.unwrapped)]
    starts = np.ravel_multi_index(rooms.unwrapped.starts.T, rooms.unwrapped.walls.shape)
    plain = rate(learning(rooms, learner="q"), ROOMS_STEPS)
    show(
        "Rooms, q", plain, "bare Numba", rate(partial(bare_q, *model, starts, new_state(0)), ROOMS_STEPS), 0.6
    )
    if find_spec("jax"):
        show("Rooms, q", plain, "JAX scan", jax_q(*model, starts), 2)
    library = library_of([gym.make("wellworn/Rooms-v0", task=task) for task in range(1, 9)], 200)
    with_options = learning(rooms, learner="q", method=KeepingItsSkills(), library=library)
    show(
        f"Rooms, q, {len(with_options(10).skills)} options",
        rate(with_options, ROOMS_STEPS // 2),
        "no options",
        plain,
        0.5,
    )

    spaces = gym.make("MountainCar-v0").observation_space, gym.spaces.Discrete(3)
    car = gym.wrappers.TimeLimit(ww.CompiledEnv(*spaces, car_reset, car_step, np.zeros(2)), 200)
    bare = rate(partial(bare_sarsa, new_state(0)), CAR_STEPS)
    show("compiled MountainCar, sarsa", rate(learning(car), CAR_STEPS), "bare Numba", bare, 0.7)

    drill = gym.make("wellworn/SoccerDrill-v0", task=3)
    learning(drill)(200)
    cycles, started = drill.unwrapped.total_cycles, time.process_time()
    ww.learn(drill, episodes=20_000, seed=0)
    cycles = (drill.unwrapped.total_cycles - cycles) / (time.process_time() - started)
    print(f"{'soccer cycles, defaults':44}{cycles:>12,.0f}  target 1,500,000")


def calm_moves(rooms):
    """Next states, rewards and endings, with the one certain outcome first."""
    probability, *outcomes = rooms.transition_model()
    return [np.take_along_axis(part, probability.argmax(axis=2)[:, :, None], axis=2) for part in outcomes]


def python_rows():
    def car(task):
        env = gym.make("MountainCar-v0")
        env.unwrapped.force *= 1 + task / 50
        return env

    def taxi(task):
        return gym.make("Taxi-v4", is_rainy=task > 0, rainy_probability=1 - task / 80)

    for name, make, learner in ("Taxi", taxi, "q"), ("MountainCar", car, "sarsa"):
        own = rate(stepping(make(0)), PYTHON_STEPS)
        plain = rate(learning(make(0), learner=learner), PYTHON_STEPS)
        show(f"{name}, {learner}", plain, "the env", own, 0.75)
        show(f"{name}, ww.Agent", rate(by_hand(make(0), learner=learner), PYTHON_STEPS), "learn", plain, 0.77)
        defaults = learning(
            make(21), library=library_of(map(make, range(1, 21)), 100), representation="linear"
        )
        own = rate(stepping(make(21)), PYTHON_STEPS)
        show(f"{name}, auto without networks, 20 tasks", rate(defaults, PYTHON_STEPS), "the env", own, 0.5)


if __name__ == "__main__":
    compiled_rows()
    python_rows()
