"""How far the sources' models are trusted, judged by how well they foretold this task's own steps."""

from collections.abc import Sequence

import numpy as np

from wellworn.arrays import Array, Floats
from wellworn.core import constants
from wellworn.core.events import Event, Kind
from wellworn.core.matching import matching_events
from wellworn.learners.sweeping.errors import ErrorModel, Errors
from wellworn.learners.sweeping.forecasts import Forecasts
from wellworn.learners.sweeping.model import REWARD, STARTS, TOTAL, Model
from wellworn.learners.sweeping.pooling import Pool
from wellworn.learners.sweeping.sources import TableSource
from wellworn.learners.sweeping.weighing import Evidence, lay_in

LEAST_SHARE = 0.005  # a source with less is not reported
NO_ERRORS = Errors(0.0, 0.0, *np.zeros((3, 0)))


class Trust:
    """`doubt` runs from 0 to 1 as the sources' errors reach what is at stake between actions. They are a
    `misfit` if they also miss most outcomes. It is `disappointed` if the task pays far less than promised."""

    def __init__(
        self, sources: Sequence[TableSource], states: Floats, model: Model, pool: Pool, match_actions: bool
    ) -> None:
        self.error_model = ErrorModel(states, model.choices, len(sources))
        self.sources, self.model, self.pool, self.match_actions = list(sources), model, pool, match_actions
        self.demonstrated = all(source.demonstration for source in sources)
        self.errors, self.doubt, self.missed = NO_ERRORS, 0.0, 0.0
        self.disappointed, self.promise = False, np.zeros(0)  # each row's worth by the sources alone

    @property
    def misfit(self) -> bool:
        return self.missed > 0.5 and self.doubt > constants.MISFIT

    @property
    def reward_range(self) -> tuple[float, float]:
        ends = [
            x.scale * end(x.tallies[:, REWARD]) + x.offset for x in self.sources for end in (np.min, np.max)
        ]
        return min(ends), max(ends)

    @property
    def shares(self) -> dict[str, float]:
        shares = zip(self.sources, self.pool.shares.tolist(), strict=True)
        return {source.name: share for source, share in shares if share >= LEAST_SHARE}

    def events(self) -> list[Event]:
        used = [source for source in self.sources if source.name in self.shares]
        changes = {x.name: f"shifted by {x.offset:.3g}" for x in used if x.offset}
        changes |= {x.name: f"multiplied by {x.scale:.3g}" for x in used if x.scale != 1}
        rescaled = [
            Event(Kind.RESCALED_REWARDS, f"The rewards of {x!r} were {y}.") for x, y in changes.items()
        ]
        return [*matching_events({source.name: source.order for source in used}), *rescaled]

    def weigh(self, rows: int, stood: Array | None, reward_span: float) -> None:
        """`stood` flags the rows whose action masks have been seen, if the task has masks."""
        model, pool, actions = self.model, self.pool, self.sources[0].actions
        if pool.judged:
            evidence = Evidence(model, pool, self.sources)
            evidence.measure_noise()
            masks = None if stood is None else (np.flatnonzero(stood), model.allowed[:rows, :actions][stood])
            if self.match_actions and evidence.match_actions(masks):
                lay_in(self.sources, model, pool, rows)
            if evidence.match_rewards():
                lay_in(self.sources, model, pool, rows)
                self.promise, self.errors = np.zeros(0), NO_ERRORS
            if len(self.sources) > 1:
                pool.shares = evidence.find_shares(reward_span)
            missed, votes = evidence.missed_share()
            self.missed = missed * (votes >= 3 * actions)
        for index in np.argsort(pool.shares) if stood is not None else ():
            source = self.sources[index]
            lent = ~stood[source.rows]  # type: ignore[index]
            model.allowed[source.rows[lent], :actions] = source.allowed[lent][:, source.order]

    def judge(self, said: Forecasts, worth: Floats, noise: float, stakes: float, span: float) -> None:
        errors = self.errors = self.error_model.fit(said, noise, span)
        self.doubt = min(1.0, errors.size / stakes) ** 4 if stakes else 0.0
        self.pool.most_masses = errors.masses
        if not len(self.promise):
            self._note_promise(worth, span)
        starts = self.model.visits[: len(self.promise), STARTS] * ~np.isnan(self.promise)
        if starts.any():
            found = np.average(worth[: len(starts)], weights=starts) - errors.middle * self._horizon
            self.disappointed = self._falls_short(
                found, np.average(np.nan_to_num(self.promise), weights=starts)
            )

    def _note_promise(self, worth: Floats, span: float) -> None:
        model = self.model
        masses, rewards, discounts, _ = model.pooled[: model.count].T
        chances = masses / np.maximum(model.pairs[*model.links[: model.count, :2].T, TOTAL], 1e-300)
        reward, discount = (
            np.quantile(x, 0.5, weights=chances, method="inverted_cdf") for x in (rewards, discounts)
        )
        self.promise = np.where(model.pairs[: len(worth), :, TOTAL].any(axis=1), worth, np.nan)
        self._horizon, self._span = 1 / (1 - discount), span
        self._aimless = min(reward * self._horizon, np.nanmin(self.promise))  # usual steps, taken for ever

    def _falls_short(self, found: float, promised: float) -> bool:
        lead = min(promised - self._aimless, self._span)
        slack = 1e-3 * self._span
        # A demonstration shows no alternatives, so its own steps are the usual ones, however good they are.
        telling = not (self.demonstrated and any(source.succeeded for source in self.sources))
        if abs(promised) <= slack or (lead <= slack and telling):
            return bool(found <= promised + slack)  # they promise nothing, and nothing has been found
        kept = constants.DISAPPOINTMENT
        return bool(promised - found > max((1 - kept) * lead, kept * abs(promised)))


class Demonstration:
    """First values under a demonstration. Looking for something better is the explorer's work.

    An action that it never took is not worth trying, and a state that it never showed is like the nearest.
    """

    def __init__(self, trust: Trust) -> None:
        self.trust, self.worth, self.span = trust, np.zeros(0), 0.0

    def __call__(self, states: Floats) -> Floats:
        trust = self.trust
        source = trust.sources[int(trust.pool.shares.argmax())]
        policy, values = source.policy, np.full((len(states), source.actions), np.nan)
        if trust.disappointed or trust.doubt > 0.5 or not len(self.worth) or policy.nearest is None:
            return values
        rows = policy.table.rows(states)
        shown = (rows >= 0) & policy.neighbours[rows]
        rows[~shown] = policy.nearest.act(states[~shown])
        preferences = policy.weights[rows][:, source.order] * abs(source.scale)
        values = (
            self.worth[source.table_rows[rows], None] + preferences - preferences.max(axis=1, keepdims=True)
        )
        return np.asarray(values - self.span * shown[:, None])
