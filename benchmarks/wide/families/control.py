"""Trades that keep a quantity where it should be. None has a goal."""

import numpy as np

from ..family import Family
from ..mdp import Outcome, rounded, tabulate

JOLTS = (0.2, -1), (0.6, 0), (0.2, 1)


class Dosing(Family):
    """Hold a drug's level near a target, while high levels build up harm. Patients differ in dynamics."""

    def related(self, random):
        kept, potency = random.uniform(0.55, 0.8), random.uniform(1.0, 1.6)

        def outcomes(level, harm, dose):
            for chance, middle in rounded(kept * level + potency * dose):
                for jolt_chance, jolt in JOLTS:
                    after = middle + jolt
                    relief = np.exp(-(((after - 7) / 2.5) ** 2)) - 0.25 * harm
                    for harm_chance, change in ((0.6, 1), (0.4, 0)) if after > 9 else ((0.3, -1), (0.7, 0)):
                        yield Outcome(
                            chance * jolt_chance * harm_chance, (after, harm + change), relief, noise=0.2
                        )

        def rule(level, harm):
            return round((7 - kept * level) / potency)

        return tabulate((15, 3), 6, outcomes, starts=[(0, 0)], limit=60, rule=rule)


class Irrigation(Family):
    """Water a field in sun, cloud or rain. Fields differ in drainage, climate and the price of water."""

    def related(self, random):
        drained, wet, price = random.uniform(0.05, 0.2), random.uniform(0.1, 0.3), random.uniform(4, 9)
        weather = (0.7, 0.3 - wet / 2, wet / 2), (0.6 - wet, 0.4, wet), (0.2, 0.4, 0.4)

        def unwatered(moisture, sky):
            return (1 - drained) * moisture + (-1.5, -0.5, 2.5)[sky]

        def outcomes(moisture, sky, water):
            for chance, after in rounded(unwatered(moisture, sky) + 1.5 * water):
                growth = 50 * min(max(after, 0) / 7, 1) ** 2 - 12 * max(after - 10, 0)
                for following, sky_chance in enumerate(weather[sky]):
                    yield Outcome(chance * sky_chance, (after, following), growth - price * water, noise=5)

        def rule(moisture, sky):
            return round((7.3 - unwatered(moisture, sky)) / 1.5)

        return tabulate((15, 3), 4, outcomes, starts=[(5, 0), (5, 1)], limit=90, rule=rule)


class Maintenance(Family):
    """Run, service or replace a machine, or order the spare that a replacement needs.

    Tasks differ in how fast it wears, and in what each of these costs. Breakdowns are rare and dear.
    """

    RUN, SERVICE, REPLACE, ORDER = range(4)
    BROKEN = 9

    def related(self, random):
        wearing = random.uniform(0.25, 0.5)
        service, spare, breakdown = np.array([900, 1200, 6000]) * random.uniform(0.7, 1.4, 3)

        def outcomes(wear, stocked, action):
            storage = 20 * stocked
            if action == self.REPLACE and stocked:
                yield 1.0, (0, 0), -200 - storage
            elif action == self.SERVICE and wear < self.BROKEN:
                yield 0.7, (wear - 2, stocked), -service - storage
                yield 0.3, (wear, stocked), -service - storage
            else:
                ordered = action == self.ORDER
                cost, stocked = storage + spare * ordered, stocked or ordered
                if wear == self.BROKEN:
                    yield 1.0, (wear, stocked), -cost
                    return
                risk, output = 0.002 * wear**2, 1000 - 60 * wear - cost
                yield risk, (self.BROKEN, stocked), -breakdown - cost
                yield Outcome((1 - risk) * wearing, (wear + 1, stocked), output, noise=100)
                yield Outcome((1 - risk) * (1 - wearing), (wear, stocked), output, noise=100)

        def rule(wear, stocked):
            return self.RUN if wear < 4 else self.REPLACE if stocked else self.ORDER

        return tabulate((10, 2), 4, outcomes, starts=[(0, 0)], limit=150, rule=rule)


class Fishery(Family):
    """Set a quota on a stock that grows logistically. Tasks differ in growth, capacity and price."""

    def related(self, random):
        growth, capacity = random.uniform(0.3, 0.6), random.uniform(22, 29)
        price = 10_000 * random.lognormal(0, 0.3)

        def outcomes(stock, quota):
            caught = min(quota, stock)
            left = stock - caught
            # A few fish always swim in, so that a collapse is slow to mend but not final.
            for chance, middle in rounded(left + growth * left * (1 - left / capacity) + 0.1):
                for jolt_chance, jolt in JOLTS:
                    after = middle + jolt * (left > 2)
                    yield chance * jolt_chance, (after,), price * (caught - 0.2 * quota)

        def rule(stock):
            return stock - round(capacity / 2)

        return tabulate((30,), 7, outcomes, starts=[(x,) for x in range(10, 20)], limit=200, rule=rule)


class Heating(Family):
    """Heat a house through a day of eight periods, with a dear evening tariff.

    Nothing is random. In another house, every setting of the heater has its effect shifted.
    """

    OUTSIDE, AT_HOME = (-1, -1, 0, 0, 1, 1, 0, 0), (0, 0, 1, 1, 0, 1, 1, 1)
    TARIFF = (0.5, 0.5, 1, 1, 1, 2, 2, 1)

    def related(self, random):
        leak, price = int(random.integers(1, 4)), random.uniform(0.08, 0.16)

        def unheated(warmth, period):
            return warmth - leak - (warmth > 8) + self.OUTSIDE[period]

        def outcomes(warmth, period, power):
            after = min(max(unheated(warmth, period) + power, 0), 11)
            cost = price * self.TARIFF[period] * power + 0.6 * self.AT_HOME[period] * abs(after - 7)
            yield 1.0, (after, (period + 1) % 8), -cost

        def rule(warmth, period):
            return 7 - unheated(warmth, period)

        return tabulate((12, 8), 6, outcomes, starts=[(x, 0) for x in range(3, 9)], limit=56, rule=rule)


FAMILIES = {
    "dosing": Dosing,
    "irrigation": Irrigation,
    "maintenance": Maintenance,
    "fishery": Fishery,
    "heating": Heating,
}
