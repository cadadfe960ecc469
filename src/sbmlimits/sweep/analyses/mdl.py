"""The shortest description of a sampled graph or of a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sbmlimits.errors import InputError, suggestion
from sbmlimits.models import build_model
from sbmlimits.parameters import MODEL_PARAMETERS
from sbmlimits.sweep.analysis import Analysis, Cost, Point, Result, nested
from sbmlimits.sweep.sampled import algorithm_seed, check_propagation, draw, propagation_cost

if TYPE_CHECKING:
    from sbmlimits.graphs.graph import Graph

MAX_STORED_EDGES = 20_000  # they are stored only to be drawn


def compute(point: Point) -> Result:
    from sbmlimits.inference.mdl.fit import fit_blocks
    from sbmlimits.inference.mdl.length import block_edge_counts
    from sbmlimits.inference.scores import nmi

    if "graph" in point:
        graph, truth = _read(point)
        known = np.array([label is not None for label in truth])
    else:
        drawn = draw(point)
        graph, truth, known = drawn.graph, drawn.truth, np.ones(point["n"], bool)
    options = {name: point[name] for name in ("degree_corrected", "criterion", "effort", "method")}
    fit = fit_blocks(graph, seed=algorithm_seed(point), groups=point.get("groups_fixed"), **options)

    def agreement(blocks: np.ndarray) -> float | None:
        return nmi(blocks[known], truth[known]) if known.any() else None

    per_edge = 1 / max(graph.n_edges, 1)
    tried = fit.by_groups.assign(
        sigma_b_per_edge=fit.by_groups.sigma_b * per_edge,
        nmi=[agreement(fit.partitions[groups]) for groups in fit.by_groups.groups],
    )
    counts = block_edge_counts(graph, fit.blocks).to_numpy()
    rows, columns = counts.nonzero()
    return {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "groups_found": fit.groups,
        "description_length": fit.description_length,
        "sigma_b": fit.sigma_b,
        "sigma_b_per_edge": fit.sigma_b * per_edge,
        "nmi": agreement(fit.blocks),
        **nested("by_groups", tried.rename(columns={"groups": "groups_tried"})),
        **nested("block_matrix", {"row": rows, "column": columns, "edges": counts[rows, columns]}),
        **(_partition(graph, fit.blocks, truth, known) if "graph" in point else _beside_theory(point)),
    }


def _read(point: Point) -> tuple["Graph", np.ndarray]:
    """The file's graph, and each node's known class or None."""
    import pandas as pd

    from sbmlimits.graphs.labels import keyed_like, read_labels
    from sbmlimits.graphs.reading import read_graph

    graph, name = read_graph(point["graph"], point.get("directed")), point.get("truth")
    if name is None:
        return graph, np.full(graph.n_nodes, None)
    if Path(name).is_file():
        listed = read_labels(name, graph)
        graph, _ = keyed_like(graph, listed)
        labels = listed.reindex(graph.nodes)
    elif name in graph.attributes:
        labels = pd.Series(graph.attributes[name])
    else:
        hint = suggestion(name, graph.attributes) if graph.attributes else "it has no attributes"
        raise InputError(f"truth '{name}' is neither a file nor a node attribute of {point['graph']}; {hint}")
    return graph, np.array([None if pd.isna(label) else str(label) for label in labels], object)


def _partition(graph: "Graph", blocks: np.ndarray, truth: np.ndarray, known: np.ndarray) -> Result:
    """A node is mismatched when its known class is not the commonest one in its block."""
    import pandas as pd

    commonest = pd.Series(truth[known]).groupby(blocks[known]).agg(lambda labels: labels.mode()[0])
    mismatched = known & (truth != commonest.reindex(blocks).to_numpy())
    nodes = {"node": list(map(str, graph.nodes)), "block": blocks, "known_class": truth, "mismatched": mismatched}
    edges = dict(zip(("source", "target"), graph.edges(), strict=True)) if graph.n_edges <= MAX_STORED_EDGES else {}
    return nested("partition", nodes) | nested("edges", edges)


def _beside_theory(point: Point) -> Result:
    from sbmlimits.inference.propagation import belief_propagation
    from sbmlimits.inference.scores import nmi
    from sbmlimits.theory.mdl_bounds import c_ks, c_mdl, detectability

    model = build_model(point)
    result: Result = {"degree_needed": detectability(model, point["degree_corrected"]).degree_needed}
    if point["model"] == "planted":
        planted = (model.groups, point["degree"], model.directed)
        result |= {"c_mdl": c_mdl(*planted), "c_ks": c_ks(*planted)}
    if point["compare_bp"]:
        drawn, heavy = draw(point), model.degree_exponent is not None
        beliefs = belief_propagation(drawn.graph, None, model, seed=algorithm_seed(point), degree_corrected=heavy)
        result |= {"nmi_bp": nmi(beliefs.posterior.argmax(axis=1), drawn.truth), "bp_converged": beliefs.converged}
    return result


def defaults(given: Mapping[str, tuple[Any, ...]]) -> dict[str, Any]:
    search = {"criterion": "microcanonical", "degree_corrected": True, "method": "default", "effort": 1}
    return search | {"replicates": 1} | ({} if "graph" in given else {"directed": False, "compare_bp": False})


def check(point: Point) -> None:
    if "graph" in point:
        for name in {"model", "n", "compare_bp", *MODEL_PARAMETERS} & point.keys() - {"directed"}:
            raise InputError(f"'{name}' is for sampled graphs, and cannot go with 'graph'")
        return
    if "model" not in point or "n" not in point or "truth" in point:
        raise InputError("give either 'graph' (with 'truth', if it is known), or 'model' and 'n'")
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
        *("model", *MODEL_PARAMETERS, "n", "graph", "truth", "replicates"),
        *("criterion", "degree_corrected", "groups_fixed", "method", "effort", "compare_bp"),
    ),
    required=(),
    defaults=defaults,
    columns={
        **dict.fromkeys(("nodes", "edges", "groups_found"), int),
        **dict.fromkeys(("description_length", "sigma_b", "sigma_b_per_edge", "nmi", "nmi_bp"), float),
        "bp_converged": bool,
        **dict.fromkeys(("c_mdl", "c_ks", "degree_needed"), float),
        "by_groups.groups_tried": int,
        **nested("by_groups", dict.fromkeys(("description_length", "sigma_b", "sigma_b_per_edge", "nmi"), float)),
        **nested("block_matrix", dict.fromkeys(("row", "column", "edges"), int)),
        **nested("partition", {"node": str, "block": int, "known_class": str, "mismatched": bool}),
        **nested("edges", {"source": int, "target": int}),
    },
    compute=compute,
    check=check,
    cost=cost,
    figures=("lines", "map", "by_groups", "partition", "matrix"),
    max_points=100_000,
)
