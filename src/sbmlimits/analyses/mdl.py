"""The shortest description of a sampled graph or of a file."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from sbmlimits.analyses._points import Identity
from sbmlimits.analyses._sampled import algorithm_seed, check_propagation, propagation_cost, sample_at
from sbmlimits.analyses.base import Analysis, Cost, Point, Result, nested
from sbmlimits.errors import InputError, suggestion
from sbmlimits.models import build_model
from sbmlimits.parameters import (
    LABELS_OPTIONS,
    MAX_DENSE_BLOCKS,
    MODEL_PARAMETERS,
    NETWORK_OPTIONS,
    SEARCH_DEFAULTS,
    check_search,
    reading_options,
)
from sbmlimits.plotting.charts import Mark, Trace, line_chart, lines_or_map
from sbmlimits.plotting.facets import Choice, Facets, Series
from sbmlimits.plotting.labels import symbol
from sbmlimits.plotting.network import draw_block_matrix, draw_partition, is_drawable, similar_order
from sbmlimits.plotting.style import GUIDE
lazy from sbmlimits.graphs.graph import Graph
lazy from sbmlimits.inference.blocks.fit import fit_blocks
lazy from sbmlimits.inference.bp.propagation import belief_propagation
lazy from sbmlimits.inference.scores import nmi
lazy from sbmlimits.io.joining import join_labels
lazy from sbmlimits.io.labels import read_labels
lazy from sbmlimits.io.reading import read_graph
lazy from sbmlimits.theory.mdl_bounds import c_ks, c_mdl, detectability

MAX_STORED_EDGES = 20_000  # they are stored only to be drawn
_SEARCH = ("criterion", "nested", "weights_as", "degree_corrected", "method", "effort")
_READING = (*NETWORK_OPTIONS, *LABELS_OPTIONS)


def compute(point: Point) -> Result:
    if "graph" in point:
        graph, truth = _read(point)
        known = np.array([label is not None for label in truth])
    else:
        drawn = sample_at(point)
        graph, truth, known = drawn.graph, drawn.truth, np.ones(point["n"], bool)
    options = {name: point[name] for name in _SEARCH if name in point}
    fit = fit_blocks(graph, seed=algorithm_seed(point), groups=point.get("groups_fixed"), progress=False, **options)

    def agreement(blocks: np.ndarray) -> float | None:
        return nmi(blocks[known], truth[known]) if known.any() else None

    per_edge = 1 / max(graph.n_edges, 1)
    tried = fit.by_groups.assign(
        sigma_b_per_edge=fit.by_groups.sigma_b * per_edge,
        nmi=[agreement(fit.partitions[groups]) for groups in fit.by_groups.groups],
    )
    sources, targets = np.repeat(fit.blocks, graph.degrees), fit.blocks[graph.indices]
    cells, counts = np.unique(sources * fit.groups + targets, return_counts=True)
    tree = [(depth, *link) for depth, parents in enumerate(fit.levels[1:], 1) for link in enumerate(parents.tolist())]
    return {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "groups_found": fit.groups,
        "levels": len(fit.levels),
        "found_by": fit.found_by,
        "description_length": fit.description_length,
        "sigma_b": fit.sigma_b,
        "sigma_b_per_edge": fit.sigma_b * per_edge,
        "nmi": agreement(fit.blocks),
        **nested("by_groups", tried.rename(columns={"groups": "groups_tried"})),
        **nested("block_matrix", {"row": cells // fit.groups, "column": cells % fit.groups, "edges": counts}),
        **nested(
            "hierarchy", dict(zip(("level", "child", "parent"), np.array(tree, int).reshape(-1, 3).T, strict=True))
        ),
        **(_partition(graph, fit.blocks, truth, known) if "graph" in point else _beside_theory(point)),
    }


def _read(point: Point) -> tuple[Graph, np.ndarray]:
    """The file's graph, and each node's known class or None."""
    try:
        graph, name = read_graph(point["graph"], **reading_options(point, NETWORK_OPTIONS)), point.get("truth")
        if name is None:
            return graph, np.full(graph.n_nodes, None)
        if Path(name).is_file():
            given = read_labels(name, graph, keep_empty=True, **reading_options(point, LABELS_OPTIONS))
        elif name in graph.attributes:
            given = pd.Categorical(graph.attributes[name])
        else:
            hint = suggestion(name, graph.attributes) if graph.attributes else "it has no attributes"
            raise InputError(f"truth '{name}' is neither a file nor a node attribute of {point['graph']}; {hint}")
        graph, labels = join_labels(graph, given)
    except InputError as error:
        spelling = ". In a config, --no-header is `header: false`, and --labels-columns A B `labels_columns: [A, B]`"
        raise InputError(f"{error}{spelling * (' --' in str(error))}") from None
    return graph, np.array([None if pd.isna(label) else str(label) for label in labels], object)


def _partition(graph: Graph, blocks: np.ndarray, truth: np.ndarray, known: np.ndarray) -> Result:
    """A node is mismatched when its known class is not the commonest one in its block."""
    commonest = pd.Series(truth[known]).groupby(blocks[known]).agg(lambda labels: labels.mode()[0])
    mismatched = known & (truth != commonest.reindex(blocks).to_numpy())
    nodes = {"node": list(map(str, graph.nodes)), "block": blocks, "known_class": truth, "mismatched": mismatched}
    edges = dict(zip(("source", "target"), graph.edges(), strict=True)) if graph.n_edges <= MAX_STORED_EDGES else {}
    return nested("partition", nodes) | nested("edges", edges)


def _beside_theory(point: Point) -> Result:
    model = build_model(point)
    result: Result = {"degree_needed": detectability(model, point["degree_corrected"]).degree_needed}
    if point["model"] == "planted":
        planted = (model.groups, point["degree"], model.directed)
        result |= {"c_mdl": c_mdl(*planted), "c_ks": c_ks(*planted, model.degree_exponent, point["n"])}
    if point["compare_bp"]:
        drawn = sample_at(point)
        beliefs = belief_propagation(drawn.graph, None, model, seed=algorithm_seed(point))
        result |= {"nmi_bp": nmi(beliefs.posterior.argmax(axis=1), drawn.truth), "bp_converged": beliefs.converged}
    return result


def defaults(given: Mapping[str, tuple[Any, ...]]) -> dict[str, Any]:
    search = {"criterion": "microcanonical"} | SEARCH_DEFAULTS
    return search | {"replicates": 1} | ({} if "graph" in given else {"directed": False, "compare_bp": False})


@lru_cache(maxsize=64)
def _nodes_in(file: Identity, *_: int) -> int:
    """Reading the file is the only way to know that it and its `truth` will do."""
    return _read(dict(file))[0].n_nodes


def check(point: Point) -> None:
    check_search(
        point["criterion"], point["method"], point.get("nested"), point.get("weights_as"), point.get("groups_fixed")
    )
    if "graph" in point:
        for name in {"model", "n", "compare_bp", *MODEL_PARAMETERS} & point.keys() - {"directed"}:
            raise InputError(f"'{name}' is for sampled graphs, and cannot go with 'graph'")
        times = (
            Path(point[name]).stat().st_mtime_ns for name in ("graph", "truth") if Path(point.get(name, "")).is_file()
        )
        nodes = _nodes_in(tuple((name, point[name]) for name in ("graph", "truth", *_READING) if name in point), *times)
        if point.get("groups_fixed", 1) > nodes:
            raise InputError(f"groups_fixed cannot exceed the {nodes:,} nodes of {point['graph']}")
        return
    if "model" not in point or "n" not in point or "truth" in point:
        raise InputError("give either 'graph' (with 'truth', if it is known), or 'model' and 'n'")
    for name in point.keys() & set(_READING) - {"directed"}:
        raise InputError(f"'{name}' says how to read a file, and goes only with 'graph'")
    build_model(point).class_counts(point["n"])
    if (point.get("groups_fixed") or 1) > point["n"]:
        raise InputError("groups_fixed cannot exceed n")
    if point["compare_bp"]:
        check_propagation(point)


def cost(point: Point) -> Cost:
    if "graph" in point:
        path = Path(point["graph"])
        packed = path.suffix.lower() in (".gz", ".bz2", ".xz", ".zst", ".zip", ".parquet")
        size = path.stat().st_size / (3 if packed else 10)
    else:
        size = build_model(point).expected_edges(point["n"]) + point["n"]
    search = Cost(0.05 + size * 2e-5 * point["effort"] * (10 if point["method"] == "paper" else 1), 100 + size * 6e-4)
    if not point.get("compare_bp"):
        return search
    propagation = propagation_cost(point)
    return Cost(search.seconds + propagation.seconds, search.memory_mb + propagation.memory_mb)


ANALYSIS = Analysis(
    caption="The partition with the shortest description length, and its agreement with the known classes.",
    parameters=(
        *("model", *MODEL_PARAMETERS, "n", "graph", "truth", *NETWORK_OPTIONS[1:], *LABELS_OPTIONS, "replicates"),
        *(*_SEARCH, "groups_fixed", "compare_bp"),
    ),
    required=(),
    defaults=defaults,
    columns={
        **dict.fromkeys(("nodes", "edges", "groups_found", "levels"), int),
        "found_by": str,
        **dict.fromkeys(("description_length", "sigma_b", "sigma_b_per_edge", "nmi", "nmi_bp"), float),
        "bp_converged": bool,
        **dict.fromkeys(("c_mdl", "c_ks", "degree_needed"), float),
        "by_groups.groups_tried": int,
        **nested("by_groups", dict.fromkeys(("description_length", "sigma_b", "sigma_b_per_edge", "nmi"), float)),
        **nested("block_matrix", dict.fromkeys(("row", "column", "edges"), int)),
        **nested("hierarchy", dict.fromkeys(("level", "child", "parent"), int)),
        **nested("partition", {"node": str, "block": int, "known_class": str, "mismatched": bool}),
        **nested("edges", {"source": int, "target": int}),
    },
    compute=compute,
    check=check,
    cost=cost,
    figures=("lines", "map", "by_groups", "partition", "matrix"),
    max_points=100_000,
    absent=lambda keys: () if "graph" in keys else ("partition", "edges"),
)


def draw(facets: Facets) -> None:
    x = facets.pick_x()
    along_x = x is not None and (facets.is_numeric(x) or "x" in facets.options or "y" in facets.options)
    default = "lines" if along_x else "partition" if "graph" in facets.grid else "by_groups"
    kind = facets.options.get("kind", default)
    if kind == "by_groups":
        series_name = facets.pick_series("groups_fixed")
        for panel, axes in facets.panels([series_name, "groups_fixed"], stack=facets.room_for(1 + facets.has("nmi"))):
            for ax, column in zip(axes, ("sigma_b_per_edge", "nmi"), strict=False):
                for series in facets.series(series_name, panel):
                    _against_blocks(facets, ax, column, series)
    elif kind == "partition":
        _partitions(facets)
    elif kind == "matrix":
        for panel, (ax,) in facets.panels([], aspect=1.05, as_series=False):
            _block_matrix(facets, ax, panel | {"replicate": 0})
    else:
        _against_parameter(facets, x)


def _against_parameter(facets: Facets, x: str | None) -> None:
    def thresholds(choice: Choice, x: str) -> list[Mark]:
        first = facets.rows(choice).iloc[0]
        return [Mark(first[column], label, line) for column, line, label in _THRESHOLDS.get(x, ())]

    length = [Trace("sigma_b_per_edge", measured=True)]
    agreement = [Trace("nmi", "block fit", measured=True)]
    agreement.append(Trace("nmi_bp", "belief propagation", "", measured=True, hollow=True, same_along="criterion"))
    if "y" in facets.options:
        lines_or_map(facets, [Trace(facets.options["y"], measured=True)], thresholds=thresholds)
    elif not facets.has("nmi"):
        lines_or_map(facets, length)
    elif x in ("groups_fixed", "degree") and facets.options.get("kind") != "map":
        line_chart(facets, [length, agreement], x, thresholds=thresholds)
    else:
        lines_or_map(facets, agreement, thresholds=thresholds)


def _shortest(facets: Facets, choice: Choice) -> Choice:
    """The first replicate and, where B is swept, the B with the shortest description."""
    choice = choice | {"replicate": 0}
    if "groups_fixed" in facets.swept:
        choice["groups_fixed"] = int(facets.rows(choice)["description_length"].argmin())
    return choice


def _against_blocks(facets: Facets, ax: Axes, column: str, series: Series) -> None:
    """Each B that was fitted or else, more roughly, that the search passed through, up to a few times the answer."""
    choice, best = series.choice | {"replicate": 0}, facets.rows(_shortest(facets, series.choice)).iloc[0]
    if "groups_fixed" in facets.swept:
        tried = facets.rows(choice).rename(columns={"groups_found": "groups_tried"})
    else:
        tried = facets.rows(choice, "by_groups")
    tried = tried[tried["groups_tried"] <= 2 * facets.table["groups_found"].max() + 10].sort_values("groups_tried")
    ax.plot(tried["groups_tried"], tried[column], color=series.colour, marker=series.marker, ms=2.5, linewidth=0.8)
    ax.plot(best["groups_found"], best[column], "*", color=series.colour, markersize=9, mec="black", mew=0.4)
    facets.explain("shortest", marker="*", linestyle="", markersize=9, mfc="white", mew=0.6)
    facets.name_axes(ax, facets.axis_label("groups_tried"), facets.axis_label(column))
    ax.locator_params("x", integer=True)
    if column != "nmi":
        ax.axhline(0, color=GUIDE, linewidth=0.6, zorder=0)


def _partitions(facets: Facets) -> None:
    """The length against B for every variant, above the partition of the last one."""
    series_name = facets.options.get("series") or ("degree_corrected" if "degree_corrected" in facets.swept else None)
    for panel, (lengths, drawing) in facets.panels(
        [series_name, "groups_fixed"], stack=2, aspect=0.72, as_series=False
    ):
        for series in facets.series(series_name, panel):
            _against_blocks(facets, lengths, "sigma_b_per_edge", series)
        choice = _shortest(facets, series.choice)
        best = facets.rows(choice).iloc[0]
        edges = facets.rows(choice, "edges") if "edges" in facets.tables else None
        if edges is None or len(edges) < best["edges"] or not is_drawable(best["nodes"], best["edges"]):
            _block_matrix(facets, drawing, choice)
            continue
        nodes = facets.rows(choice, "partition")
        columns = (edges["source"], edges["target"], nodes["block"], nodes["mismatched"])
        sources, targets, blocks, marked = (column.to_numpy() for column in columns)
        draw_partition(drawing, sources, targets, blocks, marked, nodes["node"].tolist())
        variant = "degree-corrected" if best["degree_corrected"] else "traditional"
        drawing.set_title(f"{variant}, $B$ = {best['groups_found']}")
        if nodes["mismatched"].any():
            facets.explain("differs from the\nknown class", marker="o", linestyle="", mfc="white", mec="red", ms=6)


def _block_matrix(facets: Facets, ax: Axes, choice: Choice) -> None:
    groups = facets.rows(choice)["groups_found"].iloc[0]
    groups = min(groups, MAX_DENSE_BLOCKS)  # the largest blocks
    counts = np.zeros((groups, groups), int)
    if "block_matrix" in facets.tables:  # absent when no graph has an edge
        cells = facets.rows(choice, "block_matrix").query(f"row < {groups} and column < {groups}")
        counts[cells["row"], cells["column"]] = cells["edges"]
    order = similar_order(counts) if groups > 1 else np.zeros(1, int)
    draw_block_matrix(ax, counts[np.ix_(order, order)])


# For each x axis, the thresholds marked along it: their column, line and label.
_THRESHOLDS: dict[str, list[tuple[str, str, str]]] = {
    "c": [("c_mdl", "--", symbol("c_mdl")), ("c_ks", ":", symbol("c_ks"))],
    "degree": [("degree_needed", "--", "MDL bound")],
}
