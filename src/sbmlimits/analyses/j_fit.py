"""The fit of J, and its residuals."""

from dataclasses import asdict

from sbmlimits.analyses._points import model_and_side
from sbmlimits.analyses.base import Analysis, Cost, Point, Result, nested
from sbmlimits.errors import InputError
from sbmlimits.parameters import SIDE_PARAMETERS
from sbmlimits.plotting.charts import Trace, line_chart
from sbmlimits.plotting.facets import Facets
from sbmlimits.plotting.style import GUIDE
lazy from sbmlimits.theory.gaussian import recursion_for
lazy from sbmlimits.theory.j_fit import fit_j, j_samples


def _with_signal(point: Point) -> Point:
    """J depends on the class sizes and the side information alone, so the signal may be left out."""
    if point["model"] not in ("symmetric", "hidden"):
        raise InputError("J is defined for the symmetric and the hidden model")
    return {"mu" if point["model"] == "symmetric" else "lambda": 1.0, **point}


def compute(point: Point) -> Result:
    model, side = model_and_side(_with_signal(point))
    fit = fit_j(model, side)
    variances, exact = j_samples(recursion_for(model, side), 101)
    fitted = fit.information(variances)
    curve = {"variance": variances, "exact": exact, "fitted": fitted, "residual": (fitted - exact) / (fit.span or 1)}
    return asdict(fit) | nested("curve", curve)


ANALYSIS = Analysis(
    caption="J(v) by quadrature, its Levenberg-Marquardt fit, and the fit's residual as a share of J's range.",
    parameters=("model", "mu", "lambda", "fraction", "groups", *SIDE_PARAMETERS),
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


def draw(facets: Facets) -> None:
    if "y" in facets.options:
        line_chart(facets, [[Trace(facets.options["y"])]], facets.pick_x())
        return
    series_name = facets.pick_series()
    for panel, (values, *below) in facets.panels([series_name], stack=facets.room_for(2), aspect=0.75):
        for series in facets.series(series_name, panel):
            curve = facets.rows(series.choice, "curve")
            values.plot(curve["variance"], curve["exact"], color=series.colour)
            values.plot(curve["variance"][::6], curve["fitted"][::6], "o", color=series.colour, mfc="white", mew=0.7)
            for residuals in below:
                residuals.plot(curve["variance"], 100 * curve["residual"], color=series.colour)
        values.set_xlim(0, None)
        facets.name_axes(values, facets.axis_label("variance"), "$J(v)$ (bits)")
        for residuals in below:
            residuals.axhline(0, color=GUIDE, linewidth=0.6)
            residuals.set(xlabel=facets.axis_label("variance"), ylabel="residual (% of range)", xlim=(0, None))
    facets.explain("quadrature")
    facets.explain("fit", marker="o", linestyle="", mfc="white", mew=0.7)
