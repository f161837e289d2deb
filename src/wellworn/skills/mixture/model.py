"""The estimator that users call."""

from collections.abc import Iterable
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wellworn.errors import WellwornError, whole_number
from wellworn.skills.mixture.bags import centre_and_scale, make_bags, standardise
from wellworn.skills.mixture.em import expect, maximise
from wellworn.skills.mixture.start import first_guess

LEAST_REGULARISATION = 1e-12  # below this, rounding can leave a covariance singular


class SharedMixture:
    """Gaussian components that all tasks share, with weights for each task (ILPSS, equations 1-3).

    EM stops after `max_iter` iterations, or once the mean log likelihood of a state changes by less than
    `tol`. Each covariance gets `regularisation` times each feature's variance added to its diagonal, so
    the fit does not depend on units.

    After `fit`:
        means_: components × features
        covariances_: components × features × features, positive definite
        weights_: tasks × components; each row sums to 1
        log_likelihood_: the mean over all states of all tasks
        n_iter_, converged_: how EM ended
    """

    def __init__(
        self,
        n_components: int,
        *,
        max_iter: int = 100,
        tol: float = 1e-3,
        seed: int | None = None,
        regularisation: float = 1e-6,
    ) -> None:
        self.n_components = whole_number("n_components", n_components, least=1)
        self.max_iter = whole_number("max_iter", max_iter, least=1)
        self.tol = _finite_number("tol", tol, least=0.0)
        self.seed = None if seed is None else whole_number("seed", seed)
        self.regularisation = _finite_number("regularisation", regularisation, least=LEAST_REGULARISATION)

    def fit(self, tasks: Iterable[ArrayLike]) -> Self:
        """Fit to one array for each task, states × features."""
        bags = make_bags(tasks)
        centre, scale = centre_and_scale(bags)
        standardise(bags, centre, scale)
        random = np.random.default_rng(self.seed)
        components, pooled = first_guess(bags, self.n_components, self.regularisation, random)

        found = expect(bags, components, np.tile(pooled, (len(bags), 1)))
        self.n_iter_, self.converged_ = 0, False
        while self.n_iter_ < self.max_iter and not self.converged_:
            components = maximise(found.moments, components.means, self.regularisation)
            before, found = found, expect(bags, components, found.weights)
            self.n_iter_ += 1
            self.converged_ = abs(found.log_likelihood - before.log_likelihood) < self.tol

        covariances = components.matrices(1) * np.outer(scale, scale)
        self.means_ = components.means * scale + centre
        self.covariances_ = (covariances + covariances.mT) / 2
        self.weights_ = before.weights
        self.log_likelihood_ = found.log_likelihood - float(np.log(scale).sum())
        return self


def _finite_number(name: str, value: object, least: float) -> float:
    if not isinstance(value, Real) or not least <= float(value) < np.inf:
        raise WellwornError(f"{name}={value!r} is not usable: give a finite number of at least {least:g}.")
    return float(value)
