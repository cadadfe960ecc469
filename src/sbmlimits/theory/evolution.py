"""Density evolution: the error of belief propagation on an infinite graph."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy import pandas as pd

from sbmlimits.models import Hidden, Model, SideInfo
from sbmlimits.parameters import checked, checked_or_none
from sbmlimits.theory.solver import Outcome, Solver, solver_for


@dataclass
class Evolution:
    """Where the recursion stopped.

    Attributes
    ----------
    error, overlap, information
        The share of all nodes that the MAP rule gets wrong; 1 - error / (the error of naming the largest class); and
        I(class; belief) in bits.
    stable, error_broken, overlap_broken, information_broken
        `stable` is False at a symmetric fixed point above the Kesten-Stigum bound. An algorithm on a finite graph
        leaves that point, and reaches `error_broken` up to a swap of the classes.
    standard_error
        Of `error_reached`; 0 from a deterministic solver.
    """

    error: float
    information: float
    iterations: int
    converged: bool
    trace: Callable[[], dict[str, Any]] = field(repr=False, compare=False)
    overlap: float = 0.0
    standard_error: float = 0.0
    stable: bool = True
    variance: float | None = None
    error_per_member: float | None = None
    error_broken: float | None = None
    overlap_broken: float | None = None
    information_broken: float | None = None

    @cached_property
    def trajectory(self) -> pd.DataFrame:
        """Error and information (Gaussian limit: the variance too) at iteration 0, 1, ..."""
        return pd.DataFrame({"iteration": np.arange(self.iterations + 1), **self.trace()})

    @property
    def error_reached(self) -> float:
        """What an algorithm on a finite graph gets at convergence: `error_broken` if there is one."""
        return self.error if self.error_broken is None else self.error_broken

    def values(self) -> dict[str, Any]:
        """The numbers, under the names that tables and --json use."""
        return {name: value for name, value in vars(self).items() if name not in ("trace", "trajectory")}


def density_evolution(
    model: Model,
    side: SideInfo | None = None,
    iterations: int | None = None,
    informed: bool = False,
    n: int | None = None,
    seed: int = 0,
    standard_error: float | None = None,
) -> Evolution:
    """Predict belief propagation on any block model, by following the law of its beliefs.

    A model without a degree is solved in the Gaussian limit, two classes on the Poisson tree, and the rest by
    population dynamics.

    Parameters
    ----------
    iterations
        Run exactly this many; iteration 0 is the side information alone. By default, run to convergence.
    informed
        Start from the truth. Where that ends elsewhere, `phase` says which end is optimal.
    n
        The number of nodes, which only a model with `degree_exponent` needs: it sets the largest degree.
    seed, standard_error
        For population dynamics. By default the standard error is under 0.5% of the error, or under 2e-4.

    Returns
    -------
    Evolution

    Examples
    --------
    >>> round(sl.density_evolution(sl.Symmetric(3, degree=20), sl.SideInfo.noisy(0.3, 0.5)).error, 3)
    0.163
    >>> round(sl.density_evolution(sl.Planted(5, 0, 14), informed=True).error, 2)
    0.08
    """
    sampling = {"seed": checked("seed", seed)} if seed else {}
    if standard_error is not None:
        sampling["standard_error"] = checked("standard_error", standard_error)
    solver = solver_for(model, side, checked_or_none("n", n), **sampling)
    informed = informed is not False and checked("informed", informed)
    return described(model, solver, solver.run(informed, checked_or_none("iterations", iterations)), informed)


def described(model: Model, solver: Solver, end: Outcome, informed: bool = False) -> Evolution:
    """A run's end, with where a push leads from it."""
    overlap = model.overlap(end.error)
    result = Evolution(
        end.error, end.information, end.iterations, end.converged, end.trace, overlap, end.standard_error
    )
    result.variance = end.variance
    if isinstance(model, Hidden):
        result.error_per_member = end.error / model.fraction
    if not informed and (broken := solver.broken(end)):
        result.stable, result.converged, result.standard_error = False, broken.converged, broken.standard_error
        result.error_broken, result.information_broken = broken.error, broken.information
        result.overlap_broken = model.overlap(broken.error)
    return result
