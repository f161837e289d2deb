"""Trades that buy, sell and deliver."""

import numpy as np
from scipy.stats import binom, norm, poisson

from ..exact import Exact
from ..family import Family
from ..mdp import Outcome, from_arrays, tabulate


def store(demand, level):
    """The model of wellworn/Store-v0. Its rule orders up to `level`."""
    stock, coming = np.indices((41, 11)).reshape(2, -1, 1, 1)
    order, asked = np.arange(11)[:, None], np.arange(30)
    chances = poisson.pmf(asked, demand)
    left = np.maximum(stock - asked, 0)
    return from_arrays(
        (41, 11),
        chances / chances.sum(),
        np.minimum(left + coming, 40) * 11 + order,
        -1.0 * left - 4.0 * np.maximum(asked - stock, 0),
        start=((stock == 10) & (coming == 0)).ravel() * 1.0,
        limit=100,
        rule=np.clip(level - stock - coming, 0, 10).ravel(),
    )


class Store(Family):
    """Tasks differ in demand, which changes both the moves and the costs."""

    def related(self, random):
        demand = random.uniform(2, 7)
        return store(demand, round(3.2 * demand + 0.6))


class Battery(Family):
    """wellworn/Battery-v0, with the price seen as low, usual or high for its hour. Only payoffs differ."""

    # The thirds of the noise's stationary distribution: their edges and their means.
    EDGES, LEVELS = np.array([-np.inf, -4.8, 4.8, np.inf]), np.array([-12.2, 0.0, 12.2])

    def related(self, random):
        peak, swing, kept = random.uniform(17, 19), random.uniform(30, 50), random.uniform(0.85, 0.95)
        usual = 80 + swing * np.cos(2 * np.pi * (np.arange(24) - peak) / 24)
        drift = np.diff(norm.cdf(self.EDGES, 0.7 * self.LEVELS[:, None], 8))
        rank = usual.argsort().argsort()

        def outcomes(charge, level, hour, action):
            bought = min(max(charge + action - 1, 0), 4) - charge
            share = -bought / 4 * (kept if bought < 0 else 1)
            earned = share * (usual[hour] + self.LEVELS[level])
            for following, chance in enumerate(drift[level]):
                yield Outcome(
                    chance, (charge + bought, following, (hour + 1) % 24), earned, noise=5 * abs(share)
                )

        def rule(charge, level, hour):
            return 2 if rank[hour] < 4 else 0 if rank[hour] >= 20 else 1

        return tabulate((5, 3, 24), 3, outcomes, starts=[(0, 1, 0)], limit=72, rule=rule)


class Bidding(Family):
    """Spend a budget on eight second-price auctions, of which a third are for a keen audience.

    Tasks differ in the rivals' bids, and in what the two audiences are worth.
    """

    def related(self, random):
        rival = binom.pmf(np.arange(3), 2, random.uniform(0.15, 0.75))  # the price to pay, less 1
        worth = random.uniform(0.05, 0.2), random.uniform(0.7, 1.3)

        def outcomes(budget, auction, keen, bid):
            beaten, last = rival[: min(bid, budget)], auction == 7
            for following, share in (0, 2 / 3), (1, 1 / 3):
                yield share * (1 - beaten.sum()), (budget, auction + 1, following), 0.0, last
                for price, chance in enumerate(beaten, 1):
                    after = budget - price, auction + 1, following
                    yield Outcome(share * chance, after, worth[keen], last, noise=0.1)

        def rule(budget, auction, keen):
            """Win the keen audience, and bid for the other only what the later auctions will not need."""
            return 3 if keen else budget - 1.5 * (7 - auction)

        starts = [(6, 0, 0), (6, 0, 0), (6, 0, 1)]
        return tabulate((7, 8, 2), 4, outcomes, starts=starts, limit=8, rule=rule)


class Pricing(Family):
    """Sell eight seats in eight days, at one of five fares. Tasks differ in the crowd and in its thrift."""

    FARES = np.array([40.0, 80.0, 120.0, 160.0, 200.0])

    def related(self, random):
        crowd, usual = int(random.integers(2, 5)), random.uniform(90, 150)
        willing = norm.sf(self.FARES, usual, 30)
        chances, buyers = binom.pmf(np.arange(5), crowd, willing[:, None]), crowd * willing

        def outcomes(seats, day, fare):
            for asked, chance in enumerate(chances[fare]):
                sold = min(asked, seats)
                yield chance, (seats - sold, day + 1), sold * self.FARES[fare], day == 7 or sold == seats

        def rule(seats, day):
            """The fare that would earn most if it were kept, and if buyers came at their mean rate."""
            return (self.FARES * np.minimum(buyers * (8 - day), seats)).argmax()

        return tabulate((9, 8), 5, outcomes, starts=[(8, 0)], limit=8, rule=rule)


class Admission(Family):
    """Admit or refuse jobs of four classes to a queue. Tasks differ in service rate, fees and costs."""

    def related(self, random):
        served, waiting = random.uniform(0.35, 0.6), random.uniform(0.2, 0.4)
        fees = np.array([1.0, 2.0, 4.0, 8.0]) * random.uniform(0.8, 1.25, 4)

        def outcomes(length, job, admit):
            admit = admit and length < 11
            reward = admit * fees[job] - waiting * length
            for following in range(4):
                yield served / 4, (length + admit - 1, following), reward
                yield (1 - served) / 4, (length + admit, following), reward

        def rule(length, job):
            """Admit a job whose fee covers three times its own wait, as it also delays later ones."""
            return fees[job] > 3 * waiting * length / served

        return tabulate((12, 4), 2, outcomes, starts=[(0, job) for job in range(4)], limit=200, rule=rule)


class Routing(Family):
    """Drive to a depot through 40 junctions, at a noisy cost in seconds. Tasks differ in congestion."""

    def __init__(self, random):
        places = random.random((40, 2))
        places = places[np.arctan2(*(places - 0.5).T).argsort()]
        apart = np.linalg.norm(places[:, None] - places, axis=2)
        # One road of each junction belongs to a ring, so that the depot can always be reached.
        roads = np.column_stack([np.roll(np.arange(40), -1), apart.argsort(axis=1)[:, 1:4]])
        self.roads = random.permuted(roads, axis=1)
        self.seconds = 30 + 600 * np.take_along_axis(apart, self.roads, axis=1)
        self.map_route = Exact(self._task(self.seconds)).best_policy

    def _task(self, seconds, roads=None, start=None, rule=None):
        roads, seconds = (self.roads if roads is None else roads)[..., None], seconds[..., None]
        start = (np.arange(40) > 0) / 39 if start is None else np.eye(40)[start]
        return from_arrays(
            (40,), 1.0, roads, -seconds, roads == 0, 0.2 * seconds, start=start, limit=100, rule=rule
        )

    def _congested(self, random):
        return self.seconds * random.lognormal(0.2, 0.3, self.seconds.shape)

    def related(self, random):
        return self._task(self._congested(random), rule=self.map_route)

    def shortcut(self, random):
        """A side road at the start becomes a motorway to the depot."""
        seconds, start = self._congested(random), int(random.integers(17, 24))
        before, roads, faster = self._task(seconds, start=start), self.roads.copy(), seconds.copy()
        side = start, (Exact(before).best_policy[start] + 1) % 4
        roads[side], faster[side] = 0, -0.4 * Exact(before).best_return
        return before, self._task(faster, roads, start)


FAMILIES = {
    "store": Store,
    "battery": Battery,
    "bidding": Bidding,
    "pricing": Pricing,
    "admission": Admission,
    "routing": Routing,
}
