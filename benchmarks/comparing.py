"""What evaluating the final policies adds to a comparison, and what a second core gains.

python benchmarks/comparing.py evaluation
python benchmarks/comparing.py cores [LEARNER] [STEPS]     (on an idle machine)
"""

import sys
import time

import gymnasium as gym

import wellworn as ww

REPEATS = 3


def varied(env_id, name, values, **fixed):
    return [gym.make(env_id, **{name: value}, **fixed) for value in values]


def cars():
    family = [gym.make("MountainCar-v0", max_episode_steps=1000) for _ in range(3)]
    for car, force in zip(family, (0.001, 0.0012, 0.0009), strict=True):
        car.unwrapped.force = force
    return family


def seconds(clock, family, **keywords):
    started = clock()
    ww.compare(family, **keywords)
    return clock() - started


def evaluation():
    cases = {
        "Rooms, 50 episodes": (varied("wellworn/Rooms-v0", "task", range(5)), {"episodes": 50, "seeds": 10}),
        "Taxi, 200 episodes": (varied("Taxi-v4", "rainy_probability", (0.9, 0.7), is_rainy=True), {}),
        "Store, 200 episodes": (varied("wellworn/Store-v0", "task", range(2)), {}),
        "MountainCar, 30 episodes": (cars(), {"episodes": 30}),
        "Pendulum, 100 episodes": (varied("Pendulum-v1", "g", (10.0, 9.0)), {"episodes": 100, "seeds": 2}),
    }
    print(f"{'processor seconds, best of ' + str(REPEATS):<30}{'without':>8}{'with':>8}{'added':>8}")
    for name, (family, keywords) in cases.items():
        keywords = {"seeds": 3, "jobs": 1} | keywords
        pairs = [
            [seconds(time.process_time, family, evaluations=count, **keywords) for count in (0, None)]
            for _ in range(REPEATS)
        ]
        without, whole = map(min, zip(*pairs, strict=True))
        print(f"{name:<30}{without:8.2f}{whole:8.2f}{whole / without - 1:8.0%}", flush=True)


def cores(learner="auto", steps=None):
    """Unless given, the budget is scaled so that one core takes about a minute."""
    family, keywords = varied("Pendulum-v1", "g", (10.0, 9.0)), {"learner": learner, "seeds": 4}
    ww.compare(family, learner=learner, seeds=1, steps=2000, jobs=1)  # compiles
    if steps is None:
        started = time.perf_counter()
        ww.learn(family[0], learner=learner, steps=5000, seed=0)
        steps = 5000 * 50 / 16 / (time.perf_counter() - started)
    one, two = (seconds(time.perf_counter, family, steps=int(steps), jobs=x, **keywords) for x in (1, 2))
    print(f"{learner}, {int(steps):,} steps: {one:.1f} s on one core, {two:.1f} s on two: {one / two:.2f}x")


if __name__ == "__main__":
    {"evaluation": evaluation, "cores": cores}[sys.argv[1]](*sys.argv[2:])
