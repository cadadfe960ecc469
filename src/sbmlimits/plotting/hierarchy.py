"""Pictures of nested blocks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.collections import PolyCollection
lazy from matplotlib.colors import to_rgba_array
lazy from matplotlib.figure import Figure
lazy from matplotlib.gridspec import SubplotSpec

from sbmlimits.plotting.network import MAX_NAMED_BLOCKS, draw_network, is_drawable
from sbmlimits.plotting.style import COLOURS, GUIDE, axes_or_new, house_style, new_figure, save
lazy from sbmlimits.graphs.graph import Graph

_MOST_IN_MATRIX = 300  # groups; past that a cell is smaller than a dot of ink
_MOST_FLAT = 1200  # blocks, where no level is coarser
_MOST_OUTLINED = 16
_MOST_ALONG = 20  # names of groups that fit along a side of the matrix


def _places(levels: Sequence[np.ndarray], sides: np.ndarray | None = None) -> list[np.ndarray]:
    """On each level, the groups from left to right, with siblings side by side and the first side first."""
    keys = np.zeros(len(levels[0])) if sides is None else sides
    for level in levels:
        keys = np.bincount(level, keys) > 0
    orders = [np.argsort(keys, kind="stable")]
    for parents in levels[:0:-1]:
        orders.insert(0, np.argsort(np.argsort(orders[0])[parents], kind="stable"))
    return orders


def _draw_levels(
    ax: Axes, levels: Sequence[np.ndarray], block_colours: bool = False, sides: np.ndarray | None = None
) -> None:
    """A row for each level. Groups take the colour of their ancestor, on the level that has as many as there are."""
    counts, orders = [int(level.max()) + 1 for level in levels], _places(levels, sides)
    sizes: Any = None
    few = [depth for depth, count in enumerate(counts) if count <= len(COLOURS)]
    coloured = 0 if block_colours else min(few, default=len(levels) - 1)
    for depth, order in enumerate(orders):
        sizes, ancestors = np.bincount(levels[depth], sizes), order
        for parents in levels[depth + 1 : coloured + 1]:
            ancestors = parents[ancestors]
        colours = (
            to_rgba_array(COLOURS)[ancestors % len(COLOURS)] if depth <= coloured else np.full((len(order), 4), 0.8)
        )
        right, colours[:, 3] = np.cumsum(sizes[order]), 1
        left, crowded = right - sizes[order], len(order) > 60
        if crowded:  # borders would cover the groups, so every other one is paler
            colours[::2, :3] = 0.6 * colours[::2, :3] + 0.4
        boxes = [
            [(a, depth - 0.45), (b, depth - 0.45), (b, depth + 0.45), (a, depth + 0.45)]
            for a, b in zip(left, right, strict=True)
        ]
        ax.add_collection(
            PolyCollection(boxes, facecolors=colours, edgecolors="white", linewidths=0 if crowded else 0.6)
        )
        for group, start, stop, colour in zip(order, left, right, colours, strict=True):
            if stop - start > 0.022 * right[-1] * (len(str(group)) + 0.5):
                ink = "white" if colour[:3] @ (0.3, 0.6, 0.1) < 0.55 else "black"
                ax.text((start + stop) / 2, depth, str(group), ha="center", va="center", color=ink, fontsize=6)
    names = [f"{f'level {depth}' if depth else 'blocks'} ({count:,})" for depth, count in enumerate(counts)]
    ax.set(xlim=(0, len(levels[0])), ylim=(-0.5, len(levels) - 0.5), xlabel="nodes")
    ax.set_yticks(range(len(levels)), names, fontsize=7 if len(levels) < 8 else 5.5)
    ax.tick_params("y", length=0)
    ax.locator_params("x", nbins=4 if len(levels[0]) < 10**5 else 2, integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.spines["left"].set_visible(False)


def plot_hierarchy(levels: Sequence[np.ndarray], ax: Axes | None = None) -> Figure:
    """Draw nested blocks: a row for each level, in which each group is as wide as its nodes, above its children.

    Parameters
    ----------
    levels
        A fit's `levels`.
    ax
        Where to draw; by default a new figure.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = sl.plot_hierarchy([[0, 0, 1, 1, 2, 2], [0, 0, 1]])
    >>> [label.get_text() for label in figure.axes[0].get_yticklabels()]
    ['blocks (3)', 'level 1 (2)']
    """
    with axes_or_new(ax, aspect=0.5) as ax:
        _draw_levels(ax, [np.asarray(level) for level in levels])
    return ax.figure.figure


def _draw_matrix(ax: Axes, graph: Graph, levels: Sequence[np.ndarray], weighted: bool) -> None:
    """The finest level that can be seen, in the hierarchy's order, with lines between the groups of a coarser one."""
    depth, groups, orders = 0, levels[0], _places(levels, graph.sides)
    while len(orders[depth]) > _MOST_IN_MATRIX and depth + 1 < len(levels):
        depth, groups = depth + 1, levels[depth + 1][groups]
    order, noun = orders[depth], f"level-{depth} group" if depth else "block"
    if len(order) > _MOST_FLAT:
        draw_network(ax, graph, np.minimum(groups, _MOST_FLAT), range(_MOST_FLAT + 1), noun)
        ax.set_title(f"The {_MOST_FLAT:,} largest blocks, and the rest as one")
        return
    sides = [] if graph.sides is None else [np.unique(groups[graph.sides == side]) for side in (0, 1)]
    two_mode = sum(map(len, sides)) == len(order) > 2 and not graph.directed
    ordered = depth + 1 < len(levels) or two_mode
    draw_network(ax, graph, groups, range(len(order)), noun, order=order if ordered else None, weighted=weighted)
    if two_mode:  # one corner holds every edge
        border = len(sides[0]) - 0.5
        ax.set(xlim=(border, len(order) - 0.5), ylim=(border, -0.5), aspect="auto", box_aspect=1, title="")
        ax.set(xlabel=f"{noun} on the second side", ylabel=f"{noun} on the first side")
    for above in range(depth + 1, len(levels)):
        order = levels[above][order]
        if len(orders[above]) <= _MOST_OUTLINED:
            for place in np.flatnonzero(np.diff(order)) + 0.5:
                ax.axhline(place, color="black", linewidth=0.4)
                ax.axvline(place, color="black", linewidth=0.4)
            if len(order) > MAX_NAMED_BLOCKS:  # too many to name, so these groups are
                middles = np.bincount(order, np.arange(len(order))) / np.bincount(order)
                for axis in (ax.xaxis, ax.yaxis):
                    low, high = sorted(axis.get_view_interval())
                    seen: list[int] = []
                    for group in np.flatnonzero((low < middles) & (middles < high)):
                        if (abs(middles[seen] - middles[group]) >= (high - low) / _MOST_ALONG).all():
                            seen.append(int(group))
                    axis.set_ticks(middles[seen], list(map(str, seen)), fontsize=6.5)
                    axis.set_label_text(f"{axis.get_label_text()}, by level-{above} group")
                ax.tick_params(length=0)
            ax.set_title(f"{ax.get_title()}\nLines part the groups of level {above}".strip())
            return


def _draw_lengths(ax: Axes, by_groups: pd.DataFrame, groups: int) -> None:
    by_groups = by_groups[by_groups["groups"] <= max(3 * groups, 10)]  # further out, the rise hides the minimum
    ax.axhline(0, color=GUIDE, lw=0.6, ls="--")
    ax.plot(by_groups["groups"], by_groups["sigma_b"], "o", color=COLOURS[0], ms=2.5, label="shortest seen")
    chosen = by_groups[by_groups["groups"] == groups]
    ax.plot(chosen["groups"], chosen["sigma_b"], "D", color=COLOURS[1], ms=5, label=f"chosen: $B$ = {groups:,}")
    ax.set(xlabel="number of blocks, $B$", ylabel="length less that of\none block (nats)")
    if by_groups["groups"].max() > 100:
        ax.set_xscale("log")
    else:
        ax.locator_params("x", integer=True, min_n_ticks=1)
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}".replace("-", "\N{MINUS SIGN}"))
    ax.legend(
        loc="lower center", bbox_to_anchor=(0.45, 1), ncols=2, borderaxespad=0, handletextpad=0, columnspacing=0.5
    )


def save_fit(path: Path, graph: Graph, levels: Sequence[np.ndarray], by_groups: pd.DataFrame, weighted: bool) -> None:
    """The figure of `sbmlimits fit`: the network, its hierarchy, and the length at each number of blocks tried."""
    groups, drawable = int(levels[0].max()) + 1, is_drawable(graph.n_nodes, graph.n_edges)
    with house_style():
        figure, (left, right) = new_figure(1, 2, aspect=1.0, gridspec_kw={"wspace": 0.05})
        heights = [min(0.1 + 0.16 * len(levels), 1.2), 1]
        rows = cast("SubplotSpec", right.get_subplotspec()).subgridspec(2, 1, height_ratios=heights)
        right.remove()
        if drawable:
            draw_network(left, graph, levels[0], range(groups), "block")
        else:
            _draw_matrix(left, graph, levels, weighted)
        _draw_levels(figure.add_subplot(rows[0]), levels, drawable, graph.sides)
        _draw_lengths(figure.add_subplot(rows[1]), by_groups, groups)
        save(figure, path)
