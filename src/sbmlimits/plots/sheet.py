"""Laying out a study's grid as panels and series, for any choice of swept axes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sbmlimits.plots.labels import axis_label, setting, value_label
from sbmlimits.plots.style import COLOURS, GUIDE, MARKERS, literal, new_figure, palette

MAX_PANELS = 9
MAX_SERIES = 11
_PLAIN_SETTINGS = {"field": True, "use_fit": False, "directed": False, "method": "default", "effort": 1}
_UNSHOWN = ("replicate", "truth", "compare_bp")

Choice = dict[str, int]  # for some parameters, the position of one value in the grid


@dataclass(frozen=True)
class Series:
    choice: Choice
    colour: Any
    marker: str


def spread(count: int, most: int) -> list[int]:
    """Up to `most` positions, evenly from the first to the last."""
    return sorted(set(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()))


class Sheet:
    """A study's tables, and the figure being made of them. What does not fit is thinned out, and the figure says so."""

    figure: Figure

    def __init__(
        self, tables: dict[str, pd.DataFrame], grid: dict[str, tuple[Any, ...]], options: dict[str, Any]
    ) -> None:
        self.tables, self.grid, self.options = tables, grid, options
        self.table = tables["table"]
        self.swept = [name for name, values in grid.items() if len(values) > 1 and name != "replicate"]
        self._legend: dict[str, Any] = {}
        self._thinned = False
        self._held: Choice = {}
        self.notes: list[str] = []
        # Points are in the order of the grid, which gives each row's position even along a matrix-valued axis.
        points = pd.Index(self.table["point"].unique())
        shape = [len(values) for values in grid.values()]
        self._positions = {
            name: dict(zip(grid, np.unravel_index(points.get_indexer(table["point"]), shape), strict=True))
            for name, table in tables.items()
        }

    def has(self, column: str, table: str = "table") -> bool:
        return table in self.tables and bool(self.tables[table][column].notna().any())

    def hold(self, name: str) -> None:
        """Treat an axis that makes no difference to the figure as if it were not swept."""
        self.swept.remove(name)
        self._held[name] = 0

    def is_numeric(self, name: str) -> bool:
        return all(type(value) in (int, float) for value in self.grid[name])

    def longest(self, without: Sequence[str | None] = ()) -> str | None:
        """The swept axis with the most values, with a preference for numeric ones."""
        left = [name for name in self.swept if name not in without]
        return max(left, key=lambda name: len(self.grid[name]) * (1.5 if self.is_numeric(name) else 1), default=None)

    def pick_x(self, without: Sequence[str] = ()) -> str | None:
        return self.options.get("x") or self.longest([self.options.get("series"), *without])

    def pick_series(self, *without: str | None) -> str | None:
        return self.options.get("series") or self.longest(without)

    def rows(self, choice: Choice, table: str = "table") -> pd.DataFrame:
        chosen = np.ones(len(self.tables[table]), bool)
        for name, position in (self._held | choice).items():
            chosen &= self._positions[table][name] == position
        return self.tables[table][chosen]

    def positions(self, name: str | None, rows: pd.DataFrame) -> np.ndarray:
        """For rows of the main table, the position of each one's value along an axis."""
        return np.zeros(len(rows), int) if name is None else self._positions["table"][name][rows.index]

    def coordinates(self, name: str | None) -> np.ndarray:
        """Where each value of an axis is drawn."""
        if name is None:
            return np.zeros(1)
        return np.array(self.grid[name] if self.is_numeric(name) else range(len(self.grid[name])), float)

    def panels(
        self, used: Sequence[str | None], stack: int = 1, aspect: float = 0.85, **sharing: Any
    ) -> list[tuple[Choice, list[Axes]]]:
        """Start the figure: a titled column of `stack` axes for each combination of the axes that are not `used`."""
        names = [name for name in self.swept if name not in used]
        counts = [len(self.grid[name]) for name in names]
        while math.prod(counts) > (MAX_PANELS if stack == 1 else 6):
            counts[counts.index(max(counts))] = min(max(counts) - 1, MAX_PANELS)
            self._thinned = True
        kept = (spread(len(self.grid[name]), count) for name, count in zip(names, counts, strict=True))
        choices = [dict(zip(names, positions, strict=True)) for positions in product(*kept)]
        if len(choices) == 1:  # a stack then lies on its side
            self.figure, axes = new_figure(1, stack, aspect, **(sharing if stack == 1 else {}))
            return [(choices[0], axes)]
        columns = 2 if len(choices) in (2, 4) or (len(counts) > 1 and counts[-1] == 2) else 3
        rows = math.ceil(len(choices) / columns)
        self.figure, axes = new_figure(rows * stack, columns, aspect, **sharing)
        grid = np.array(axes).reshape(rows, stack, columns).transpose(0, 2, 1).reshape(-1, stack)
        for ax in grid[len(choices) :].flat:
            ax.remove()
        for choice, column in zip(choices, grid, strict=False):
            parts = [setting(name, self.grid[name], at) for name, at in choice.items()]
            column[0].set_title(_wrapped(parts, 90 // columns))
        return [(choice, list(column)) for choice, column in zip(choices, grid, strict=False)]

    def series(self, name: str | None, panel: Choice) -> Iterator[Series]:
        """A colour and a marker for each value of an axis, entered in the legend."""
        if name is None:
            yield Series(panel, COLOURS[0], MARKERS[0])
            return
        kept = spread(len(self.grid[name]), MAX_SERIES)
        self._thinned |= len(kept) < len(self.grid[name])
        for number, (position, colour) in enumerate(zip(kept, palette(len(kept)), strict=True)):
            self.explain(setting(name, self.grid[name], position), color=colour, linewidth=2)
            yield Series(panel | {name: position}, colour, MARKERS[number % len(MARKERS)])

    def explain(self, label: str, **look: Any) -> None:
        """Add a line or a marker to the legend."""
        self._legend.setdefault(label, Line2D([], [], **{"color": "0.15", **look}))

    def label_x(self, ax: Axes, name: str | None) -> None:
        """Name the x axis, and give it the scale and ticks that its values call for."""
        if name is None:
            ax.set_xticks([])
            return
        ax.set_xlabel(axis_label(name))
        values = self.grid[name]
        if not self.is_numeric(name):
            kept = spread(len(values), 8)
            ax.set_xticks(kept, [value_label(name, values, at) for at in kept])
            ax.set_xlim(-0.5, len(values) - 0.5)
        elif values[0] > 0 and self.options.get("log_x", is_geometric(values)):
            ax.set_xscale("log")
        elif values[0] == 0 and len(values) > 1 and self.options.get("log_x", is_geometric(values[1:])):
            ax.set_xscale("symlog", linthresh=values[1], linscale=0.5)
            ax.set_xlim(-0.2 * values[1], 1.3 * values[-1])
        elif isinstance(values[0], int):
            ax.locator_params("x", integer=True)

    def finish(self) -> Figure:
        """Add the title, the fixed parameters and the legend."""
        fixed = [
            setting(name, values, 0)
            for name, values in self.grid.items()
            if len(values) == 1
            and name not in _UNSHOWN
            and not isinstance(values[0], tuple)
            and _PLAIN_SETTINGS.get(name, ()) != values[0]
            and (name, values[0]) != ("degree_corrected", False)
        ]
        if len(self.grid.get("replicate", ())) > 1:
            fixed.append(f"{len(self.grid['replicate'])} replicates")
        if self._thinned:
            fixed.append("a selection of the table's values")
        width, height = self.figure.get_size_inches()
        if self._legend:
            # Series first, then what the kinds of line mean.
            entries = sorted(self._legend.items(), key=lambda entry: entry[1].get_linewidth() != 2)
            self.figure.legend([line for _, line in entries], [text for text, _ in entries], loc="outside right center")
            width = max(width, 5.6)
            height = max(height, 0.17 * len(entries) + 0.9)
        self.figure.supxlabel(_wrapped(fixed + self.notes, int(width * 16)), fontsize=7.5, color=GUIDE)
        if "title" in self.options:
            self.figure.suptitle(literal(self.options["title"]), wrap=True)
        self.figure.set_size_inches(width, height + 0.15 + 0.2 * ("title" in self.options))
        return self.figure


def is_geometric(values: Sequence[float] | np.ndarray) -> bool:
    """Whether values are spread more evenly on a logarithmic scale, over more than a decade."""
    if len(values) < 3 or values[0] <= 0 or values[-1] < 12 * values[0]:
        return False
    linear, logs = np.diff(values), np.diff(np.log(values))
    return bool(logs.max() / logs.sum() < linear.max() / linear.sum())


def _wrapped(parts: Sequence[str], width: int) -> str:
    """Joined by commas, with line breaks only between parts. Mathematics is counted as about one character."""
    lines: list[list[str]] = [[]]
    length = 0
    for part in parts:
        size = sum(2 if index % 2 else len(piece) for index, piece in enumerate(part.split("$"))) + 2
        if lines[-1] and length + size > width:
            lines.append([])
            length = 0
        lines[-1].append(part)
        length += size
    return ",\n".join(", ".join(line) for line in lines)


def say_empty(ax: Axes, text: str) -> None:
    """Explain a panel that has nothing to show."""
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GUIDE)
