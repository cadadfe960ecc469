"""What description length can detect, without a graph."""

from dataclasses import asdict

from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.errors import InputError
from sbmlimits.models import Model, build_model
from sbmlimits.parameters import MODEL_PARAMETERS
from sbmlimits.plotting.charts import Trace, lines_or_map, map_axes
from sbmlimits.plotting.facets import Facets
from sbmlimits.plotting.labels import symbol
lazy from sbmlimits.theory.mdl_bounds import b_max, c_ks, c_mdl, detectability


def _prescribed(point: Point) -> Model | None:
    """The block structure to test. The planted partition's thresholds need none, so `c` may be left out."""
    if point["model"] == "planted" and "c" not in point:
        if point.get("degree") is None or not ("groups" in point or "n" in point):
            raise InputError("the bounds need 'degree', with 'groups' for c_mdl and c_ks, or 'n' for b_max")
        return None
    model = build_model(point)
    if model.degree is None:
        raise InputError("the bounds need 'degree'")
    return model


def compute(point: Point) -> Result:
    model, directed = _prescribed(point), point["directed"]
    degree = model.degree if model else point["degree"]
    assert degree is not None
    result = asdict(detectability(model, point["degree_corrected"], point.get("n"))) if model else {}
    if point["model"] == "planted" and "groups" in point:
        planted = (point["groups"], degree, directed)
        mdl, kesten_stigum = c_mdl(*planted), c_ks(*planted, point.get("degree_exponent"), point.get("n"))
        result |= {"c_mdl": mdl, "c_ks": kesten_stigum, "c_gap": None if mdl is None else mdl - kesten_stigum}
    if "n" in point:
        result["b_max"] = b_max(point["n"], point["n"] * degree / (1 if directed else 2), directed)
    return result


ANALYSIS = Analysis(
    caption="Limits of detection by description length, beside the Kesten-Stigum bound.",
    parameters=("model", *MODEL_PARAMETERS, "n", "degree_corrected"),
    required=(),
    defaults=lambda given: {"model": "planted", "directed": False, "degree_corrected": False},
    columns={
        **dict.fromkeys(("c_mdl", "c_ks", "c_gap", "b_max", "information", "degree_needed", "sigma_b_per_edge"), float),
        "detectable": bool,
    },
    compute=compute,
    check=_prescribed,
    cost=lambda point: Cost(1e-4),
    figures=("lines", "map"),
)


def draw(facets: Facets) -> None:
    if facets.has("information") and ("c" in facets.swept or not facets.has("c_ks")):
        default = "sigma_b_per_edge" if facets.has("sigma_b_per_edge") else "degree_needed"
    elif "n" in facets.swept or not facets.has("c_ks"):
        default = "b_max"
    else:
        default = "c_gap" if map_axes(facets) else "c_mdl"
    y = facets.options.get("y", default)
    beside = [Trace("c_ks", symbol("c_ks"), "--")] if y == "c_mdl" else []
    lines_or_map(
        facets, [Trace(y, symbol(y)), *beside], empty="undetectable", y_label=facets.axis_label("c") if beside else None
    )
