"""Six families with odd units, rare large losses and delayed payoffs."""

import numpy as np

from ..family import Family
from ..mdp import Outcome, rounded, tabulate


class Insurer(Family):
    """An insurer chooses its reinsurance and dividends, in dollars, and a rare catastrophe forces a bailout.
    The odds and size of catastrophes, the margin and the price of cover vary."""

    def related(self, random):
        odds, size = random.uniform(0.015, 0.04), random.uniform(4, 10)
        margin, loading = random.uniform(0.5, 0.9), random.uniform(0.5, 1.4)

        def outcomes(capital, stormy, action):
            kept, dividend = (0.2, 1.0)[action % 2], 2 * (action // 2)
            risk = odds * (1, 3)[stormy]
            income = margin * (1 - loading * (1 - kept)) + kept * 1.5 * odds * size
            for chance, claim in (1 - risk, 0), (risk, kept * size):
                for share, left in rounded(capital - dividend + income - claim):
                    for turn, season in (0.9, stormy), (0.1, 1 - stormy):
                        paid = 250_000 * (dividend - 25 * (left < 0))
                        yield Outcome(chance * share * turn, (left, season), paid)

        starts = [(2, 0), (4, 0), (6, 1)]
        return tabulate((15, 2), 4, outcomes, starts=starts, limit=300, discounted=True)


class Race(Family):
    """A racing team nurses, pushes or changes its tyres on each of 8 laps, which all cost about 90 seconds.
    The lap time, the tyres' wear, the time lost in the pits and the odds of a safety car vary."""

    def related(self, random):
        base, stop = random.uniform(75, 105), random.uniform(3, 10)
        wear, fade = random.uniform(0.4, 1.0), random.uniform(0.8, 2.0)
        gain, incident = random.uniform(0.6, 2.5), random.uniform(0.05, 0.2)

        def outcomes(lap, worn, safety, action):  # nurse, push, pit
            push, pit = action == 1, action == 2
            time = base + (4 if safety else fade * worn - gain * push) + pit * stop * (1, 0.4)[safety]
            burst = 0 if pit or safety else 0.02 * max(0, worn - 2) * (1 + push)
            car = 0.4 if safety else incident
            for chance, flag in (1 - car, 0), (car, 1):
                yield Outcome(chance * burst, (lap + 1, 0, flag), -time - 20, lap == 7, 0.4)
                for share, tyre in rounded(0 if pit else worn + wear * (1 + push) * (1, 0.3)[safety]):
                    yield Outcome(chance * share * (1 - burst), (lap + 1, tyre, flag), -time, lap == 7, 0.4)

        return tabulate((8, 5, 2), 3, outcomes, starts=[(0, 0, 0), (0, 1, 0)], limit=8)


class Mill(Family):
    """A mill rolls a cooling slab to gauge, without noise, and is paid only if it ends at the right heat.
    The alloy's hardness, the finishing heat and the cost of reheating vary."""

    has_goal = True

    def related(self, random):
        hardness, finish, fuel = random.uniform(2.0, 3.4), int(random.integers(2, 7)), random.uniform(15, 45)

        def outcomes(excess, heat, action):  # wait, a draft of 1 to 4, reheat
            if action == 5:
                yield Outcome(1, (excess, heat + 3), -fuel)
            elif action > min(excess, 1 + heat / hardness):  # the stand refuses the pass
                yield Outcome(1, (excess, heat - 1), -20)
            elif action == excess:
                yield Outcome(1, (0, heat), max(400 - 150 * abs(heat - finish), -50), True)
            else:
                yield Outcome(1, (excess - action, heat - 1), -10)

        return tabulate((24, 12), 6, outcomes, starts=[(21, 8), (22, 8), (23, 8)], limit=60)


class Forest(Family):
    """A forester waits, thins, clears brush or fells, and earns little until felling unless fire comes first.
    The site's growth, the risk of fire and the prices of timber, pulp and planting vary."""

    def related(self, random):
        return self._task(*self._draw(random))

    def prize(self, random):
        """A buyer of veneer pays far more for the largest trees, which were not worth the wait."""
        drawn = self._draw(random)
        return self._task(*drawn), self._task(*drawn, veneer=60)

    def _draw(self, random):
        return random.uniform((0.45, 0.002, 3, 0.2, 4, 0.5), (0.95, 0.015, 6, 1.2, 10, 2.5))

    def _task(self, growth, fire, mature, pulp, planting, timber, veneer=0):
        def outcomes(size, crowded, brush, action):
            if action == 3:
                value = (20 + 10 * timber) / (1 + np.exp(mature - size)) + 3 * veneer * (size == 13)
                yield Outcome(1, (0, 1, 0), value * (0.9, 1)[crowded] - planting, noise=0.15 * value)
                return
            cash = 0.0
            if action == 1:
                cash, crowded = pulp * min(size, 6) * (crowded > 0) - 2, max(crowded - 1, 0)
            if action == 2:
                cash, brush = -1.0, 0
            burn = fire * (1, 5)[brush]
            yield Outcome(burn, (0, 1, 0), cash - planting - 10)
            for share, grown in rounded(size + growth * (1, 0.55)[crowded]):
                for chance, denser, wilder in (0.65, 0, 0), (0.15, 1, 0), (0.2, 0, 1):
                    stand = grown, crowded + denser, brush + wilder
                    yield Outcome((1 - burn) * share * chance, stand, cash)

        return tabulate((14, 2, 2), 4, outcomes, starts=[(0, 1, 0), (2, 1, 0), (4, 1, 1)], limit=100)


class Audit(Family):
    """An auditor samples a firm's records, then signs or refuses; signing false books is rare and ruinous.
    The odds of fraud, how much a record tells, its cost and the damages vary."""

    def related(self, random):
        prior, honest, crooked = random.uniform((0.15, 0.03, 0.55), (0.4, 0.15, 0.85))
        cost, damages, quarrel = random.uniform((0.5, 80, 20), (2.5, 200, 60))

        def fraud(clean, flawed):
            ratio = (crooked / honest) ** flawed * ((1 - crooked) / (1 - honest)) ** clean
            return prior * ratio / (prior * ratio + 1 - prior)

        def outcomes(clean, flawed, action):  # one record, two at a discount, sign, refuse
            belief = fraud(clean, flawed)
            if action >= 2:
                yield Outcome(belief, (clean, flawed), 40 - damages * (action == 2), True)
                yield Outcome(1 - belief, (clean, flawed), 40 - quarrel * (action == 3), True)
            elif clean + action >= 7 or flawed + action >= 4:  # the records have run out
                yield Outcome(1, (clean, flawed), -cost)
            else:
                for chance, rate in (belief, crooked), (1 - belief, honest):
                    for found in np.ndindex(*(2,) * (action + 1)):
                        bad, good = sum(found), action + 1 - sum(found)
                        share = chance * rate**bad * (1 - rate) ** good
                        yield Outcome(share, (clean + good, flawed + bad), -cost * (1, 1.7)[action])

        def rule(clean, flawed):  # sample while the cheaper verdict risks more than a few records cost
            belief = fraud(clean, flawed)
            sign, refuse = belief * damages, (1 - belief) * quarrel
            if min(sign, refuse) > 3 * cost and clean < 6 and flawed < 3:
                return 1
            return 2 if sign < refuse else 3

        return tabulate((8, 5), 4, outcomes, starts=[(0, 0)], limit=25, rule=rule)


class Orbit(Family):
    """An operator burns fuel to hold a drifting satellite in its slot, for thousandths on top of a small fee.
    The pull's direction and strength, the thrusters' power, the slot and the cost of fuel vary."""

    def related(self, random):
        return self._task(*self._draw(random))

    def hazard(self, random):
        """Debris is cleared from a better slot at the eastern edge."""
        drawn = self._draw(random)
        return self._task(*drawn, east=-0.03), self._task(*drawn, east=0.01)

    def _draw(self, random):
        return random.uniform((-0.3, 0.6, 2, 0.0005), (0.3, 1.0, 6, 0.002))

    def _task(self, pull, power, slot, fuel, east=0.0):
        def outcomes(place, drift, action):  # a drift of 2 and an action of 1 are none
            burn = action - 1
            pay = 0.01 + 0.004 * np.exp(-(((place - slot) / 1.5) ** 2)) - fuel * abs(burn)
            pay += east * (place >= 10)
            for share, speed in rounded(np.clip(drift + pull + power * burn, 0, 4)):
                for chance, moved in rounded(place + (speed - 2) / 2):
                    stopped = speed if 0 <= moved <= 10 else 2
                    yield Outcome(share * chance, (moved, stopped), pay, noise=0.001)

        return tabulate((11, 5), 3, outcomes, starts=[(2, 2), (4, 2), (6, 2)], limit=80)


FAMILIES = {"insurer": Insurer, "race": Race, "mill": Mill, "forest": Forest, "audit": Audit, "orbit": Orbit}
