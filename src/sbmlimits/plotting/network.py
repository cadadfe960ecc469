"""Pictures of a partitioned network: nodes and links when it is small, and its block matrix at any size."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy import networkx
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import LineCollection
lazy from matplotlib.colors import CenteredNorm, LogNorm, Normalize
lazy from matplotlib.figure import Figure
lazy from scipy.cluster.hierarchy import leaves_list, linkage
lazy from scipy.sparse import csr_array
lazy from scipy.sparse.csgraph import shortest_path

from sbmlimits.errors import InputError
from sbmlimits.parameters import MAX_DENSE_BLOCKS
from sbmlimits.plotting.style import COLOURS, GUIDE, MARKERS, axes_or_new, house_style, literal, new_figure, save
lazy from sbmlimits.graphs.graph import Graph
lazy from sbmlimits.io.convert import as_graph
lazy from sbmlimits.io.joining import by_node

MAX_DRAWN_NODES, MAX_DRAWN_EDGES = 300, 5000  # past these, nodes and links are a blur
MAX_NAMED_NODES, MAX_NAMED_BLOCKS = 40, 24
_MOST_LETTERS, _MOST_ARROWS = 320, 400  # in all names together, and on all links
RING = "#E00000"


def is_drawable(nodes: int, edges: int) -> bool:
    """Whether `draw_partition` gives a readable picture, and quickly."""
    return nodes <= MAX_DRAWN_NODES and edges <= MAX_DRAWN_EDGES


def draw_partition(
    ax: Axes,
    sources: np.ndarray,
    targets: np.ndarray,
    blocks: np.ndarray,
    marked: np.ndarray | None = None,
    names: Sequence[object] = (),
    weights: np.ndarray | None = None,
    directed: bool = False,
) -> list[Any]:
    """Nodes and links, with a colour and shape for each block and a red ring around the `marked` nodes.

    `sources` and `targets` are positions in `blocks`, and `marked` is positions or a mask. A few nodes
    get their `names`. Returns each block's markers, for a legend.
    """
    sources, targets, blocks = np.asarray(sources, int), np.asarray(targets, int), np.asarray(blocks)
    places = _layout(sources, targets, blocks)
    _draw_links(ax, places[sources], places[targets], np.ones(len(sources)) if weights is None else weights, directed)
    size, markers = float(np.clip(2400 / len(blocks), 5, 45)), []
    for block in np.unique(blocks):
        turn, colour = divmod(int(block), len(COLOURS))
        drawn = ax.scatter(
            places[blocks == block, 0],
            places[blocks == block, 1],
            s=size,
            color=COLOURS[colour],
            marker=MARKERS[(colour + turn) % len(MARKERS)],
            edgecolors="white",
            linewidths=0.3,
            zorder=2,
        )
        markers.append(drawn)
    if marked is not None and len(marked):
        x, y = places[np.asarray(marked)].T
        ax.scatter(x, y, s=3.6 * size, facecolors="none", edgecolors=RING, lw=0.9, zorder=3)
    fit = len(blocks) <= MAX_NAMED_NODES and sum(len(_short(name)) for name in names) <= _MOST_LETTERS
    for name, place in zip(names if fit else (), places, strict=False):
        ax.annotate(_short(name), place, (0, 4), textcoords="offset points", ha="center", fontsize="x-small", zorder=4)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return markers


def _draw_links(ax: Axes, starts: np.ndarray, ends: np.ndarray, weights: np.ndarray, directed: bool) -> None:
    """Heavier links are wider, and negative ones dashed. A few directed ones get arrowheads."""
    sizes, negative = np.abs(weights), weights < 0
    widths = 0.2 + 1.3 * np.sqrt(sizes / sizes.max()) if len(set(sizes)) > 1 else 0.35
    colours = np.where(negative, COLOURS[3], "0.55").tolist()
    lines: dict[str, Any] = {"colors": colours, "linestyles": np.where(negative, "--", "-").tolist() or "-"}
    ax.add_collection(
        LineCollection(list(np.stack([starts, ends], 1)), linewidths=widths, alpha=0.6, zorder=1, **lines)
    )
    if negative.any():
        ax.set_title("Dashed: negative weights")
    if directed and 0 < len(starts) <= _MOST_ARROWS:
        steps = (ends - starts) / (np.linalg.norm(ends - starts, axis=1, keepdims=True) + 1e-12)
        head: Any = {"units": "inches", "width": 0.01, "scale": 1 / 0.05, "headwidth": 3.5, "headaxislength": 5}
        ax.quiver(*(0.3 * starts + 0.7 * ends).T, *steps.T, color=colours, pivot="middle", zorder=1, **head)


def _layout(sources: np.ndarray, targets: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Kamada and Kawai's layout, with links between blocks made longer, from a start with the blocks on a circle."""
    n = len(blocks)
    lengths = np.zeros((n, n))
    lengths[sources, targets] = np.where(blocks[sources] == blocks[targets], 1, 2.5)
    distances = shortest_path(csr_array(lengths), directed=False)
    connected = np.isfinite(distances)
    distances[~connected] = max(0.7 * distances[connected].max(), 2)  # other components settle around the rim
    angles = 2 * np.pi * blocks / (blocks.max() + 1)
    start = np.column_stack([np.cos(angles), np.sin(angles)]) + np.random.default_rng(0).normal(0, 0.2, (n, 2))
    table = {node: dict(enumerate(row)) for node, row in enumerate(distances)}
    found = networkx.kamada_kawai_layout(networkx.empty_graph(n), dist=table, pos=dict(enumerate(start)))
    places = np.array([found[node] for node in range(n)])
    return places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]  # the long axis lies across the page


def draw_block_matrix(ax: Axes, counts: np.ndarray, names: Sequence[object] | None = None, noun: str = "block") -> None:
    """The edge counts e_rs on a logarithmic scale, with empty pairs left white."""
    counts = np.asarray(counts)
    filled = counts[counts > 0]
    low = 10 ** np.floor(np.log10(filled.min() if filled.size else 1))
    shading = {"cmap": "viridis_r", "norm": LogNorm(low, max(counts.max(), 10 * low))}
    _draw_matrix(ax, np.ma.masked_equal(counts, 0), shading, "edges, $e_{rs}$", ",.0f", names, noun)


def _draw_mean_weights(ax: Axes, means: np.ndarray, names: Sequence[object], noun: str) -> None:
    """Signed weights get a scale that is white at 0, and those that span decades a logarithmic one."""
    shown = np.ma.masked_invalid(means)
    shading: dict[str, Any] = {"cmap": "RdBu", "norm": CenteredNorm()}
    if shown.min() > 0:
        shading = {"cmap": "viridis_r", "norm": LogNorm() if shown.max() > 30 * shown.min() else Normalize()}
    _draw_matrix(ax, shown, shading, "mean weight", ".3g", names, noun)


def _draw_matrix(
    ax: Axes,
    counts: np.ma.MaskedArray,
    shading: dict[str, Any],
    meaning: str,
    form: str,
    names: Sequence[object] | None,
    noun: str,
) -> None:
    sampling = "none" if len(counts) <= 450 else "antialiased"  # past a cell for each pixel, average them
    image = ax.imshow(counts, interpolation=sampling, **shading)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.04, 0, 0.045, 1)), label=meaning)
    bar.ax.tick_params(which="minor", labelright=False)
    ax.set(xlabel=f"{noun} $s$", ylabel=f"{noun} $r$")
    ax.spines[:].set_visible(True)
    if len(counts) <= MAX_NAMED_BLOCKS:
        labels = [_short(name) for name in (range(len(counts)) if names is None else names)]
        crowded = max(map(len, labels)) * len(labels) > 30
        size = 7.5 if len(counts) <= 16 else 5.5
        ax.set_xticks(range(len(counts)), labels, rotation=90 * crowded, fontsize=size)
        ax.set_yticks(range(len(counts)), labels, fontsize=size)
    elif names is not None:
        ax.set(xticks=[], yticks=[])
    if len(counts) <= 30 and len(counts) * max(len(f"{count:{form}}") for count in counts.filled(0).flat) <= 30:
        dark = (image.to_rgba(counts) @ (0.3, 0.6, 0.1, 0) < 0.55) & ~np.ma.getmaskarray(counts)
        for r, s in np.argwhere(np.isfinite(counts.data)):
            colour = "white" if dark[r, s] else "black"
            ax.text(
                s, r, f"{counts.data[r, s]:{form}}", ha="center", va="center", color=colour, fontsize=6.5, clip_on=True
            )


def _short(name: object) -> str:
    text = " ".join(str(name).split())
    return literal(text if len(text) <= 18 else text[:17] + "…")


def draw_network(
    ax: Axes,
    graph: Graph,
    blocks: np.ndarray,
    names: Sequence[object],
    noun: str,
    marked: np.ndarray | None = None,
    order: np.ndarray | None = None,
    weighted: bool = False,
) -> None:
    """Nodes and links if they can be told apart, and otherwise the block matrix, in `order` or by similarity."""
    edges, directed = graph.edges(), graph.directed
    if is_drawable(graph.n_nodes, graph.n_edges):
        markers = draw_partition(ax, *edges, blocks, marked, graph.nodes.tolist(), graph.weights, directed)
        if 1 < len(names) <= MAX_NAMED_BLOCKS:
            widest = max(len(_short(name)) for name in names)
            labels = [_short(names[block]) for block in np.unique(blocks)]
            place: Any = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "handletextpad": 0, "columnspacing": 0.6}
            ax.legend(markers, labels, title=noun, ncols=max(52 // (widest + 6), 1), **place)
        return
    size = len(names)

    def by_pair(weights: np.ndarray | None) -> np.ndarray:
        pairs = blocks[edges[0]].astype(np.int64) * size + blocks[edges[1]]
        sums = np.bincount(pairs, weights, size**2).reshape(size, size)
        return sums if directed else sums + sums.T

    counts = by_pair(None)
    shown = by_pair(graph.weights) / np.where(counts, counts, np.nan) if weighted else counts
    if order is None:
        order = similar_order(np.nan_to_num(shown - min(np.nanmin(shown), 0))) if size > 6 else np.arange(size)
    cells, names = np.ix_(order, order), [names[block] for block in order.tolist()]
    if weighted:
        _draw_mean_weights(ax, shown[cells], names, noun)
        ax.set_title("Edges from row to column" * directed)
    else:
        draw_block_matrix(ax, counts[cells], names, noun)
        ax.set_title("Edges from row to column" if directed else f"An edge inside a {noun} counts twice")


def plot_network(graph: Any, classes: Any = None, ax: Axes | None = None) -> Figure:
    """Draw a network: nodes and links up to 300 nodes, with names up to 40, and above that its matrix of classes.

    Parameters
    ----------
    classes
        Each node's class or block: a sequence that follows `graph.nodes`, or a dict or Series by node. By default the
        sides of a two-mode network.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = sl.plot_network([("ann", "bob"), ("bob", "cy")], {"ann": "red", "bob": "red", "cy": "blue"})
    >>> [text.get_text() for text in figure.axes[0].texts]
    ['ann', 'bob', 'cy']
    """
    graph = as_graph(graph)
    if classes is None:
        classes = np.zeros(graph.n_nodes, int) if graph.sides is None else graph.sides
        if not is_drawable(graph.n_nodes, graph.n_edges):
            raise InputError(f"past {MAX_DRAWN_NODES} nodes or {MAX_DRAWN_EDGES:,} edges, only classes can be drawn")
    blocks, names = pd.factorize(by_node(graph, classes, "classes"), sort=True)
    if len(names) > MAX_DENSE_BLOCKS:
        raise InputError(f"classes has {len(names):,} different labels; the limit is {MAX_DENSE_BLOCKS:,}")
    with axes_or_new(ax) as ax:
        draw_network(ax, graph, blocks, names.tolist(), "class")
    return ax.figure.figure


def similar_order(counts: np.ndarray) -> np.ndarray:
    """An order of two or more blocks that puts those with similar neighbours next to each other."""
    profiles = np.hstack([counts, counts.T])
    order = leaves_list(linkage(np.sqrt(profiles / (profiles.sum(axis=1, keepdims=True) + 1e-300)), "average"))
    # Blocks that link mostly to an earlier one follow their partners' order, so that bipartite pairs form a diagonal.
    partner = (counts + counts.T)[np.ix_(order, order)].argmax(axis=1)
    followers = np.flatnonzero(partner < np.arange(len(order)))
    order[followers] = order[followers[np.argsort(partner[followers], kind="stable")]]
    return order


def save_labelling(
    path: Path,
    graph: Graph,
    classes: np.ndarray,
    names: Sequence[object],
    confidence: np.ndarray,
    doubted: np.ndarray,
) -> None:
    """The figure of `sbmlimits infer`: the likeliest classes, with `doubted` nodes ringed, and how sure they are."""
    with house_style():
        figure, (left, right) = new_figure(1, 2, aspect=0.85, gridspec_kw={"wspace": 0.08})
        draw_network(left, graph, classes, names, "class", doubted)
        if len(doubted) and is_drawable(graph.n_nodes, graph.n_edges):
            left.set_title(f"{left.get_title()}\nRinged: the given label is probably wrong".strip())
        right.hist(np.clip(confidence, 0, 1), bins=25, range=(0, 1), color=COLOURS[0], edgecolor="white", linewidth=0.4)
        right.axvline(1 / len(names), color=GUIDE, lw=0.6, ls="--", label="all classes equally likely")
        right.set(xlabel="probability of the likeliest class", ylabel="nodes", xlim=(0, 1))
        right.locator_params("y", nbins=6, integer=True)
        right.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
        save(figure, path)
