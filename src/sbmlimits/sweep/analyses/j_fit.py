"""The fit of J, and its residuals."""

from dataclasses import asdict

from sbmlimits.errors import InputError
from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result, nested
from sbmlimits.sweep.points import model_and_side


def _with_signal(point: Point) -> Point:
    """J depends on the class sizes and the side information alone, so the signal may be left out."""
    if point["model"] not in ("symmetric", "hidden"):
        raise InputError("J is defined for the symmetric and the hidden model")
    return {"mu" if point["model"] == "symmetric" else "lambda": 1.0, **point}


def compute(point: Point) -> Result:
    from sbmlimits.theory.gaussian import Recursion
    from sbmlimits.theory.j_fit import fit_j, j_samples

    model, side = model_and_side(_with_signal(point))
    fit = fit_j(model, side)
    variances, exact = j_samples(Recursion(model, side), 101)
    fitted = fit.information(variances)
    curve = {"variance": variances, "exact": exact, "fitted": fitted, "residual": (fitted - exact) / (fit.span or 1)}
    return asdict(fit) | nested("curve", curve)


ANALYSIS = Analysis(
    caption="J(v) by quadrature, its Levenberg-Marquardt fit, and the fit's residual as a share of J's range.",
    parameters=("model", "mu", "lambda", "fraction", *SIDE_PARAMETERS),
    defaults=lambda given: {"model": "hidden" if "fraction" in given else "symmetric"},
    required=(),
    columns={
        **dict.fromkeys(("h1", "h2", "h3", "start", "span", "max_error", "max_inverse_error"), float),
        **nested("curve", dict.fromkeys(("variance", "exact", "fitted", "residual"), float)),
    },
    compute=compute,
    check=lambda point: model_and_side(_with_signal(point)),
    cost=lambda point: Cost(0.02),
    max_points=50_000,
)
