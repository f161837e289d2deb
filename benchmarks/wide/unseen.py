"""Six families from other trades, written without sight of the library's defaults or its other families."""

from itertools import product

import numpy as np

from benchmarks.wide import Family, Outcome, tabulate


def coin(chance):
    """Whether something happens, as (probability, 0 or 1)."""
    chance = min(max(chance, 0.0), 1.0)
    return (1 - chance, 0), (chance, 1)


def walk(down, up):
    """A step of a random walk, as (probability, step)."""
    return (down, -1), (1 - down - up, 0), (up, 1)


class Wildfire(Family):
    """Contain a fire with crews, dozers or aircraft before it makes a rare and ruinous run on a town.
    The fuel, the terrain, the prices and the value at risk vary; rewards are costs in dollars."""

    def related(self, random):
        fuel, town = random.uniform(0.1, 0.3), 10 ** random.uniform(5.5, 6.6)
        timber = random.uniform(500, 3000)
        cost = np.array([0, 8e3, 18e3, 35e3]) * random.uniform(0.5, 1.8, 4)  # watch, crew, dozer, aircraft
        crew, dozer = random.uniform(0.5, 0.95), random.uniform(0.3, 0.9)

        def outcomes(size, line, wind, action):
            spread = fuel * (0.6 + 1.8 * wind) * (1 - line / 4) * (0.15 if action == 3 else 1)
            build = (0.03, crew * (1 - size / 6) * (1 - wind / 2.5), dozer, 0.25)[action]
            run = 0.04 * max(size - 2, 0) * wind * (0.15 if action == 3 else 1)
            reward = -cost[action] - timber * (1 + size)
            yield Outcome(run, (size, line, wind), reward - town, True, 0.2 * town)
            for (p, grown), (q, built), (r, gust) in product(coin(spread), coin(build), walk(0.2, 0.15)):
                state = size + grown, line + built, wind + gust
                yield Outcome((1 - run) * p * q * r, state, reward, line + built == 3, 2e3)

        starts = [(size, 0, wind) for size in (1, 2) for wind in range(2)]
        return tabulate((5, 3, 2), 4, outcomes, starts=starts, limit=60)


class Mine(Family):
    """Strip waste, dig ore, buy trucks or close an open pit, with no chance in it at all.
    The seam's depth, the metal's price, the costs and the hardness of the rock vary."""

    def __init__(self, random):
        self.seam = random.uniform(2.5, 5.5)

    def related(self, random):
        return self.pit(random)(0.0)

    def prize(self, random):
        """A rich lode turns up on the last bench, under barren rock."""
        pit = self.pit(random)
        return pit(0.0), pit(160.0)

    def pit(self, random):
        seam, price = self.seam + random.uniform(-1.5, 1.5), random.uniform(18, 40)
        haul, truck, waste = random.uniform(0.3, 1.0), random.uniform(2, 14), random.uniform(1, 4)
        hard = random.integers(2, 9)  # from this bench down, stripping takes a larger fleet to go fast
        grade = np.exp(-(((np.arange(12) - seam) / 1.8) ** 2))

        def task(lode):
            def outcomes(bench, bared, fleet, action):  # in millions
                state, rent = (bench, bared, fleet), 0.5 + 0.2 * fleet
                if action == 0:
                    pace = max(1, 1 + fleet - (bench >= hard))
                    yield Outcome(1, (bench, bared + pace, fleet), -rent - waste)
                elif action == 1 and bared:
                    ore = price * grade[bench] * (1 + 0.15 * fleet) + lode * (bench == 11)
                    net = ore - haul * bench - rent - 3 * (bench == 11)
                    yield Outcome(1, (bench + 1, bared - 1, fleet), net, bench == 11)
                elif action == 2 and fleet < 2:
                    yield Outcome(1, (bench, bared, fleet + 1), -rent - truck)
                elif action == 3:
                    yield Outcome(1, state, -3, True)
                else:
                    yield Outcome(1, state, -rent)

            return tabulate((12, 4, 3), 4, outcomes, starts=[(0, 0, 0)], limit=50)

        return task


class Ward(Family):
    """Staff a hospital ward month by month, where recruits take time to train and overwork makes nurses quit.
    Turnover, training time, demand and the price of agency cover vary; every reward is a large cost."""

    def related(self, random):
        leave, burnout = random.uniform(0.01, 0.05), random.uniform(0.02, 0.2)
        qualify, base = random.uniform(0.2, 0.7), random.integers(1, 5)
        agency, harm, fee = random.uniform(5e3, 12e3), random.uniform(6e3, 14e3), random.uniform(1e3, 8e3)

        def outcomes(nurses, trainees, demand, action):  # wait, recruit, call the agency, let one go
            gap = max(base + demand - nurses, 0)
            cover = min(gap, 2) * (action == 2)
            short = gap - cover
            cost = 60e3 + 4e3 * nurses + 2e3 * trainees + agency * cover + harm * short * (1 + short / 4)
            cost += (0, fee, 500, 6e3)[action]
            quits = coin(nurses * leave + burnout * short if nurses else 0)
            ready = coin(1 - (1 - qualify) ** trainees)
            for (p, gone), (q, new), (r, step) in product(quits, ready, walk(0.1, 0.1)):
                state = nurses - gone + new - (action == 3), trainees - new + (action == 1), demand + step
                yield Outcome(p * q * r, state, -cost, noise=3e3)

        starts = [(nurses, 0, demand) for nurses in (3, 4, 5) for demand in (1, 2)]
        return tabulate((9, 3, 4), 4, outcomes, starts=starts, limit=96)


class Junction(Family):
    """Give the green light to one of two roads, where each change wastes a turn; rewards are hours of delay.
    The flows, the rates of discharge and the passengers in each road's vehicles vary."""

    def related(self, random):
        load, share = random.uniform(0.45, 0.8), random.uniform(0.2, 0.8)
        discharge = random.uniform(0.65, 1.0, 2)
        flow = load * discharge * (share, 1 - share)
        riders = np.exp(random.uniform(0, 1.4, 2))

        def outcomes(north, east, green, action):
            queues = np.array([north, east])
            served = coin(discharge[green] * (action == green and queues[green] > 0))
            for (p, left), (q, first), (r, second) in product(served, coin(flow[0]), coin(flow[1])):
                after = queues + np.array([first, second])
                after[green] -= left
                delay = riders @ (queues + 15 * (after > 6))  # a full road spills into the next junction
                yield Outcome(p * q * r, (*after, action), -delay * 4 / 3600)

        def rule(north, east, green):  # empty one road, and change if anyone waits on the other
            queues = north, east
            return 1 - green if queues[green] == 0 and queues[1 - green] > 0 else green

        return tabulate((7, 7, 2), 2, outcomes, starts=[(1, 1, 0), (1, 1, 1)], limit=100, rule=rule)


class Lawsuit(Family):
    """Settle a claim, or pay to carry it towards a trial whose verdict is a gamble.
    The fees, the court's leaning, the defendant's generosity and the stake, in thousands, vary."""

    def related(self, random):
        stake, leaning = 10 ** random.uniform(2.4, 3.2), random.uniform(1.7, 3.3)
        fee, generous = random.uniform(3, 14), random.uniform(0.45, 1.0)
        finds, yields = random.uniform(0.25, 0.65), random.uniform(0.2, 0.8)
        shifted = random.uniform(0.1, 0.6)  # the loser's share of the other side's costs

        def outcomes(stage, case, offer, action):  # settle, wait, seek evidence, press for a better offer
            state, win = (stage, case, offer), 1 / (1 + np.exp(1.2 * (leaning - case)))
            cost = fee * (0, 1, 3.5, 2)[action]
            if action == 0:
                yield Outcome(1, state, generous * stake * (0.08 + 0.6 * win) * (0.5 + 0.6 * offer), True)
            elif stage == 2:
                yield Outcome(win, state, stake - cost - 4 * fee, True, 0.3 * stake)
                yield Outcome(1 - win, state, -shifted * stake - cost - 4 * fee, True)
            else:
                evidence = walk(0.15, finds) if action == 2 else walk(0.12, 0.08)
                talks = walk(0.1, yields) if action == 3 else walk(0.15, 0.15)
                for (p, found), (q, moved) in product(evidence, talks):
                    yield Outcome(p * q, (stage + 1, case + found, offer + moved), -cost)

        return tabulate((3, 5, 2), 4, outcomes, starts=[(0, case, 0) for case in (1, 2, 3)], limit=3)


class Fermenter(Family):
    """Feed, grow, induce and harvest batch after batch of an enzyme, which pays only at the harvest.
    The strain's growth, yield and frailty, the risk of infection and the costs vary."""

    def related(self, random):
        return self.vessel(random)(0.6)

    def hazard(self, random):
        """An antifoam ends the overflows that ruined dense cultures."""
        vessel = self.vessel(random)
        return vessel(0.6), vessel(0.0)

    def vessel(self, random):
        growth, output = random.uniform(0.5, 0.95), random.uniform(0.11, 0.2)
        frailty, infection = random.uniform(0.02, 0.25), random.uniform(0.002, 0.025)
        sugar_cost, turnaround = random.uniform(0.1, 0.7), random.uniform(1, 6)

        def task(foam):
            def outcomes(cells, sugar, titre, action):  # feed, grow, induce, harvest
                if action == 3:
                    worth = titre * (2 + 1.2 * cells)
                    yield Outcome(1, (0, 1, 0), worth - turnaround, noise=0.15 * worth)
                    return
                lost = infection + foam * (cells >= 3)
                yield Outcome(lost, (0, 1, 0), -turnaround - 3)
                if action == 0:
                    yield Outcome(1 - lost, (cells, sugar + 2, titre), -2 * sugar_cost)
                elif sugar == 0:
                    yield Outcome(1 - lost, (cells - 1, 0, titre), -0.1)
                elif action == 1:
                    for p, grown in coin(growth / (1 + titre)):
                        yield Outcome((1 - lost) * p, (cells + grown, sugar - 1, titre), -0.1)
                else:
                    for (p, made), (q, died) in product(coin(output * (1 + 1.5 * cells)), coin(frailty)):
                        yield Outcome((1 - lost) * p * q, (cells - died, sugar - 1, titre + made), -0.2)

            return tabulate((6, 4, 5), 4, outcomes, starts=[(0, 1, 0)], limit=100)

        return task


FAMILIES = {
    "wildfire": Wildfire,
    "mine": Mine,
    "ward": Ward,
    "junction": Junction,
    "lawsuit": Lawsuit,
    "fermenter": Fermenter,
}
