"""Where density evolution stops."""

from sbmlimits.analyses._points import model_and_side
from sbmlimits.analyses._predicted import check_predictable, draw_thresholds, evolution_seconds
from sbmlimits.analyses.base import Analysis, Cost, Point, Result
from sbmlimits.parameters import MODEL_PARAMETERS, SIDE_PARAMETERS
from sbmlimits.plotting.charts import Trace, lines_or_map, map_axes
from sbmlimits.plotting.facets import Facets
lazy from sbmlimits.theory.evolution import density_evolution


def compute(point: Point) -> Result:
    return density_evolution(
        *model_and_side(point), point.get("iterations"), point.get("informed", False), point.get("n")
    ).values()


ANALYSIS = Analysis(
    caption="The error of belief propagation on an infinite graph, by density evolution.",
    parameters=("model", *MODEL_PARAMETERS, *SIDE_PARAMETERS, "n", "iterations", "informed"),
    columns={
        "error": float,
        "error_per_member": float,
        "information": float,
        "variance": float,
        "iterations": int,
        "converged": bool,
        "stable": bool,
        "error_broken": float,
        "information_broken": float,
        **dict.fromkeys(("overlap", "overlap_broken", "standard_error"), float),
    },
    compute=compute,
    check=check_predictable,
    cost=lambda point: Cost(evolution_seconds(point)),
    figures=("lines", "map"),
)


def draw(facets: Facets) -> None:
    y = facets.options.get("y", "error_per_member" if facets.has("error_per_member") else "error")
    broken = (
        [Trace(f"{y}_broken", "after breaking\nthe symmetry", "--")] if y in ("error", "overlap", "information") else []
    )
    if broken and facets.has(broken[0].column) and map_axes(facets):
        facets.table[y] = facets.table[broken[0].column].fillna(facets.table[y])
        facets.notes.append("up to a swap where labels say nothing")
    lines_or_map(
        facets,
        [Trace(y, "from its start" if "informed" in facets.grid else "from no knowledge"), *broken],
        thresholds=draw_thresholds(facets),
    )
