"""What every solver of density evolution offers, and which one a model gets."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from sbmlimits.errors import InputError
from sbmlimits.models import Model, SideInfo, side_for
from sbmlimits.models.block_models import checked_model
lazy from sbmlimits.theory.gaussian import recursion_for
lazy from sbmlimits.theory.poisson_tree import PoissonTree
lazy from sbmlimits.theory.population import PopulationDynamics

MAX_SAMPLED_DEGREE = 20_000  # for population dynamics, whose time grows with it
MAX_SAMPLED_GROUPS = 200  # unless they are all alike
PUSH = 1e-2  # the share of nodes revealed, once, for a pool to leave an unstable fixed point


@dataclass
class Outcome:
    """Where a run stopped. `state` lets another go on from there, and `trace` gives its columns by iteration."""

    error: float
    information: float
    iterations: int
    converged: bool
    trace: Callable[[], dict[str, Any]]
    state: Any = None
    variance: float | None = None
    standard_error: float = 0.0


class Solver(Protocol):
    """`entropy` is H(class) in bits. A solver is `silent` if its uninformed start is already a fixed point."""

    entropy: float
    silent: bool

    def run(self, revealed: float, iterations: int | None, after: Outcome | None = None) -> Outcome:
        """From the side information, or from `after`, with this share of nodes revealed at the start."""

    def broken(self, symmetric: Outcome) -> Outcome | None:
        """Where a small push leads from a fixed point that is unstable; None if it is stable."""

    def free_energy(self, outcome: Outcome) -> float:
        """Of a fixed point, in nats a node and up to a constant of the model. The lowest is the optimum."""


def has_one_variance(side: SideInfo) -> bool:
    """Whether one number describes all beliefs in the limit of unbounded degree."""
    return side.groups == 2 or (len(side.matrices) < 2 and side.is_symmetric)


def check_solvable(model: Model, side: SideInfo | None, n: int | None) -> str:
    """The kind of solver for this model: gaussian, tree or population."""
    side = side_for(checked_model(model).groups, side)
    if model.degree is None and has_one_variance(side):
        return "gaussian"
    if model.degree_exponent is not None and n is None:
        raise InputError("a prediction with degree_exponent needs n, as the largest degree grows with the graph")
    if model.groups == 2 and model.degree_exponent is None and len(model.couplings()) == 1:
        return "tree"
    if (model.degree or 0) > MAX_SAMPLED_DEGREE:
        raise InputError(f"this prediction takes a degree of at most {MAX_SAMPLED_DEGREE:,}; use the unbounded limit")
    if model.groups > MAX_SAMPLED_GROUPS and not (model.degree and model.is_planted and side.is_symmetric):
        raise InputError(f"this prediction takes at most {MAX_SAMPLED_GROUPS} classes, unless they are all alike")
    return "population"


def solver_for(model: Model, side: SideInfo | None, n: int | None = None, **sampling: Any) -> Solver:
    """`sampling` is for population dynamics; the other solvers are deterministic."""
    match check_solvable(model, side, n):
        case "gaussian":
            return recursion_for(model, side)
        case "tree":
            return PoissonTree(model, side)
    return PopulationDynamics(model, side_for(model.groups, side), n, **sampling)


def check_use_fit(model: Model, use_fit: bool) -> None:
    if use_fit and model.degree is not None:
        raise InputError("use_fit is for the Gaussian limit; there is no J function at a finite degree")
