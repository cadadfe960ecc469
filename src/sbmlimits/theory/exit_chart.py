"""EXIT charts: the information that a node sends, against the information that its neighbours sent it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sbmlimits.models import Model, SideInfo
from sbmlimits.parameters import checked, checked_or_none
from sbmlimits.theory.evolution import described
from sbmlimits.theory.gaussian import Recursion
from sbmlimits.theory.j_fit import fit_j
from sbmlimits.theory.solver import Outcome, Solver, check_use_fit, solver_for

CURVE_SAMPLES = 201


@dataclass(frozen=True)
class ExitChart:
    """`curve` has i_in and i_out. `staircase` has them for each iteration, i_out being that iteration's information.

    At iteration 0 the staircase stands on the diagonal, at the side information's own value. All are in bits.
    """

    curve: pd.DataFrame
    staircase: pd.DataFrame
    converged: bool
    stable: bool


def exit_chart(
    model: Model,
    side: SideInfo | None = None,
    iterations: int | None = None,
    use_fit: bool = False,
    n: int | None = None,
    seed: int = 0,
) -> ExitChart:
    """The EXIT curve and the staircase that belief propagation climbs on it.

    In the Gaussian limit the curve is J(step(J^-1(i_in))). At finite degree it is the pairs (I_t, I_t+1) from the
    uninformed and from the informed start.

    Parameters
    ----------
    use_fit
        Take J from its fit, in the Gaussian limit.
    model, side, iterations, n, seed
        As in `density_evolution`.

    Returns
    -------
    ExitChart

    Examples
    --------
    >>> chart = sl.exit_chart(sl.Symmetric(2), sl.SideInfo.noisy(0.1))
    >>> chart.staircase.i_out[:2].round(3).tolist()
    [0.531, 0.675]
    """
    check_use_fit(model, use_fit)
    solver = solver_for(model, side, checked_or_none("n", n), seed=checked("seed", seed))
    end = solver.run(0, checked_or_none("iterations", iterations))
    evolution = described(model, solver, end)
    staircase = evolution.trajectory
    if isinstance(solver, Recursion):
        transfer, start = fit_j(model, side) if use_fit else solver, solver.information(0)
        # Squares put the samples where bottlenecks are, near the start.
        i_in = start + (solver.entropy - start) * np.linspace(0, 1, CURVE_SAMPLES) ** 2
        i_out = [transfer.information(solver.step(float(transfer.variance(value)))) for value in i_in]
        curve = pd.DataFrame({"i_in": i_in, "i_out": i_out})
        if use_fit:
            staircase = staircase.assign(information=[transfer.information(v) for v in staircase.variance])
    else:
        curve = _from_both_starts(solver, end if iterations is None else solver.run(0, None), evolution.stable)
    reached = staircase.information
    staircase = staircase.assign(i_in=reached.shift(fill_value=reached[0]), i_out=reached)
    return ExitChart(curve, staircase, evolution.converged, evolution.stable)


def _from_both_starts(solver: Solver, uninformed: Outcome, stable: bool) -> pd.DataFrame:
    runs = [("uninformed", uninformed), ("uninformed", None if stable else solver.broken(uninformed))]
    branches = []
    for start, run in (*runs, ("informed", solver.run(1, None))):
        if run is not None:
            information = run.trace()["information"]
            information = np.resize(information, max(np.size(information), 2))
            branches.append(pd.DataFrame({"i_in": information[:-1], "i_out": information[1:], "start": start}))
    return pd.concat(branches).sort_values("i_in", kind="stable", ignore_index=True)
