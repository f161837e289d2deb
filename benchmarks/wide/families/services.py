"""Six families whose related tasks differ widely, so that their best policies do too."""

from dataclasses import replace
from itertools import product

import numpy as np

from ..family import Family
from ..mdp import Outcome, tabulate


def with_tuned_rule(task, rule, *grids):
    """Give `task` the best `rule(*state, *settings)` on a grid of settings, as a planner would tune it."""
    rows, states = np.arange(task.states), list(np.ndindex(*task.shape))
    reward = (task.probability * task.reward).sum(axis=2)
    moves = np.zeros((task.states, task.actions, task.states))
    state, action, _ = np.indices(task.next_state.shape)
    np.add.at(moves, (state, action, task.next_state), task.probability * ~task.terminated)

    def worth(policy):
        return task.start @ np.linalg.solve(
            np.eye(task.states) - 0.99 * moves[rows, policy], reward[rows, policy]
        )

    policies = (np.array([int(rule(*x, *settings)) for x in states]) for settings in product(*grids))
    return replace(task, rule=max(policies, key=worth))


class Collections(Family):
    """Chase an overdue debt, in cents, by letter, call, settlement or lawsuit, or sell it on.
    Portfolios differ in the balance, in how debtors respond, and in what courts and debt buyers pay."""

    def related(self, random):
        balance = 1e5 * np.exp(random.uniform(-0.7, 1.1))
        letter, call, offence = random.uniform((0.02, 0.05, 0.1), (0.14, 0.25, 0.7))
        share, win, resale = random.uniform((0.35, 0.2, 0.05), (0.75, 0.8, 0.3))
        fee, decay = random.uniform((20_000, 0.75), (70_000, 0.95))

        def outcomes(month, goodwill, action):
            fresh = decay**month
            if action == 4:
                yield Outcome(1, (month, goodwill), resale * balance * fresh, True)
            elif action == 3:  # a court hears no case before the fourth month
                chance = win * (month >= 3)
                yield Outcome(chance, (month, goodwill), balance - fee, True)
                yield Outcome(1 - chance, (month, goodwill), -fee, True)
            else:
                pays = (letter, call, 0.4)[action] * fresh * (0.3 + 0.35 * goodwill)
                cost, sours = (200, 3000, 1500)[action], (0.05, offence, 0.3)[action]
                yield Outcome(pays, (month, goodwill), balance * (1, 1, share)[action] - cost, True)
                yield Outcome((1 - pays) * sours, (month + 1, goodwill - 1), -cost, month == 9)
                yield Outcome((1 - pays) * (1 - sours), (month + 1, goodwill), -cost, month == 9)

        def rule(month, goodwill, first, second, switch, stop, last):
            return last if month >= stop else second if month >= switch else first

        task = tabulate((10, 4), 5, outcomes, starts=[(0, 1), (0, 2), (0, 3)], limit=10)
        return with_tuned_rule(task, rule, (0, 1), (1, 2), (2, 4, 6), (3, 6, 9), (3, 4))


class Tunnelling(Family):
    """Bore a tunnel fast or carefully, or stop to grout, where a rare collapse costs millions.
    Sites differ in their geology, in how fast the ground loosens, and in the costs of delay and collapse."""

    def related(self, random):
        day, grout, collapse = random.uniform((0.02, 0.01, 3), (0.08, 0.15, 15))  # in millions
        risk = np.exp(random.uniform(np.log(0.002), np.log(0.03)))
        loosens, careful = random.uniform((0.3, 0.4), (0.9, 0.8))
        geology = 0.6 * np.eye(3) + 0.4 * random.dirichlet((2, 2, 2))

        def outcomes(section, ground, loose, action):
            if action == 2:
                yield Outcome(1, (section, ground, 0), -day - grout, noise=0.01)
                return
            falls = risk * (0.1, 0.5, 1.5)[ground] * (0.2 + loose**2) * (1, 0.25)[action]
            gains, worse = (1, careful)[action], loosens * (1, 0.3)[action]
            yield Outcome(falls, (section, ground, loose), -collapse, True)
            yield Outcome((1 - falls) * (1 - gains), (section, ground, loose), -day, noise=0.01)
            for ahead, (chance, more) in product(range(3), ((worse, 1), (1 - worse, 0))):
                chance *= (1 - falls) * gains * geology[ground, ahead]
                done = section == 5
                yield Outcome(chance, (section + 1, ahead, loose + more), 3 * done - day, done, 0.01)

        def rule(section, ground, loose, slow, rock, clay, sand):
            return 2 if loose >= (rock, clay, sand)[ground] else ground + loose >= slow

        task = tabulate((6, 3, 3), 3, outcomes, starts=[(0, ground, 0) for ground in range(3)], limit=40)
        return with_tuned_rule(task, rule, range(6), (2, 3), (1, 2, 3), (1, 2, 3))


class Shipping(Family):
    """Choose a ship's speed on each leg, with no chance involved and lateness charged only on arrival.
    Voyages differ in currents, fuel price, deadline and penalty, and a closed canal may open."""

    def __init__(self, random):
        self.sea = random.uniform(0.6, 1.6, 9)
        self.canal = int(random.integers(1, 4))

    def related(self, random):
        return self._voyages(random)[0]

    def shortcut(self, random):
        return self._voyages(random)

    def _voyages(self, random):
        fuel = random.uniform(15, 45) * self.sea * random.uniform(0.7, 1.4, 9)  # in thousands of dollars
        current = random.random(9) < 0.25
        slack, penalty = random.integers(3, 12), random.uniform(15, 120)

        def voyage(is_open):
            def outcomes(leg, delay, action):
                if action == 3 and is_open and leg == self.canal:
                    yield Outcome(1, (leg + 4, delay), -30)
                    return
                speed = action % 3  # the last action seeks a canal, and else costs a slow leg and a detour
                cost = fuel[leg] * (1, 1.7, 3.2)[speed] + 40 * (action == 3)
                delay += 2 - speed + current[leg]
                if leg == 8:
                    cost += penalty * max(delay - slack, 0)
                elif delay > 15:  # days beyond the counter are charged at once
                    cost += penalty * (delay - 15)
                yield Outcome(1, (leg + 1, delay), -cost, leg == 8)

            return tabulate((9, 16), 4, outcomes, starts=[(0, 0), (0, 1), (0, 2)], limit=9)

        return voyage(False), voyage(True)


class Cheese(Family):
    """Age one batch of cheese after another, leaving, washing or selling it, with income only at the sale.
    Cellars differ in spoilage, labour and the age their market likes, and a reserve grade may come to pay."""

    def related(self, random):
        return self._cellars(random)[0]

    def prize(self, random):
        return self._cellars(random)

    def _cellars(self, random):
        peak, width, top = random.uniform((2.5, 1.2, 6), (7.5, 2.5, 14))  # months, months, euros a kilo
        mould, labour, milk = random.uniform((0.1, 0.1, 1), (0.6, 0.9, 3))

        def cellar(reserve):
            def outcomes(age, rind, action):
                if action == 2:
                    price = 1 + top * np.exp(-0.5 * ((age - peak) / width) ** 2) * (age > 0)
                    price += reserve * (age == 11)
                    yield Outcome(1, (0, 3), price * (0.1, 0.5, 0.8, 1)[rind] - milk, noise=0.1 * price)
                elif action == 1:
                    heals = 0.5 * (rind > 0)  # a spoilt batch stays so
                    yield Outcome(heals, (age + 1, rind + 1), -0.1 - labour)
                    yield Outcome(1 - heals, (age + 1, rind), -0.1 - labour)
                else:
                    yield Outcome(mould, (age + 1, rind - 1), -0.1)
                    yield Outcome(1 - mould, (age + 1, rind), -0.1)

            def rule(age, rind, sell, wash):
                return 2 if age >= sell or rind == 0 else rind <= wash

            task = tabulate((12, 4), 3, outcomes, starts=[(0, 3)], limit=96)
            return with_tuned_rule(task, rule, range(1, 12), range(4))

        return cellar(0), cellar(5 * top)


class Checkpointing(Family):
    """Run a long computation that is credited, in seconds, only when saved, on a node that may crash.
    Clusters differ in crash rates, in how much a warning means, and in the time to save, move and restart."""

    def related(self, random):
        crash = np.exp(random.uniform(np.log(0.002), np.log(0.04))) * random.uniform(1.5, 4) ** np.arange(3)
        warns, clears = random.uniform((0.03, 0.02), (0.15, 0.3))
        save, move, restart = random.uniform((100, 200, 1000), (1500, 2500, 12_000))

        def outcomes(unsaved, alerts, action):
            if action == 2:  # moving to a sound node saves the work too
                yield Outcome(1, (0, 0), 600 * unsaved - save - move, noise=60)
                return
            work, reward = ((unsaved + 1, 0), (0, 600 * unsaved - save))[action]
            yield Outcome(crash[alerts], (0, 0), -restart, noise=0.2 * restart)
            for chance, change in (warns, 1), (clears, -1), (1 - warns - clears, 0):
                yield Outcome(
                    (1 - crash[alerts]) * chance, (work, alerts + change), reward, noise=60 * action
                )

        def rule(unsaved, alerts, interval, hurry, leave):
            return 2 if alerts >= leave else unsaved >= interval / hurry**alerts

        task = tabulate((16, 3), 3, outcomes, starts=[(0, 0)], limit=100)
        return with_tuned_rule(task, rule, range(3, 16, 2), (1, 1.5, 2), (1, 2, 3))


class Rotation(Family):
    """Sow wheat, rape, beans, clover or potatoes each year, with no chance involved and the soil as memory.
    Farms differ in prices and in what each crop does to nitrogen and to weeds."""

    def related(self, random):
        price = np.array([1.5, 1.6, 0.8, 0.3, 2.2]) * random.uniform(0.65, 1.35, 5)  # thousands a hectare
        seed = np.array([0.4, 0.5, 0.3, 0.3, 0.9])
        feeds = random.integers((-2, -2, 1, 1, -3), (0, 0, 3, 4, -1))
        fouls = random.integers((1, 0, 0, -3, -1), (3, 2, 2, -1, 1))
        hunger, disease = np.array([0.7, 0.8, 0, 0, 0.9]), random.uniform((0.1, 0.3, 0.3, 0, 0.4), 0.8)
        choke = random.uniform(0.08, 0.22)

        def outcomes(last, nitrogen, weeds, crop):
            harvest = (1 - hunger[crop] * (1 - nitrogen / 4)) * (1 - choke * weeds)
            harvest *= 1 - disease[crop] * (crop == last)
            soil = nitrogen + feeds[crop], weeds + fouls[crop]
            yield Outcome(1, (crop, *soil), price[crop] * harvest - seed[crop])

        return tabulate((5, 5, 5), 5, outcomes, starts=[(0, 1, 2), (0, 2, 1), (1, 2, 2)], limit=60)


FAMILIES = {
    "collections": Collections,
    "tunnelling": Tunnelling,
    "shipping": Shipping,
    "cheese": Cheese,
    "checkpointing": Checkpointing,
    "rotation": Rotation,
}
