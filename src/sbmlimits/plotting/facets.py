"""Laying out a study's grid as panels and series, for any choice of swept axes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sbmlimits.errors import InputError
from sbmlimits.parameters import PARAMETERS
from sbmlimits.plotting.annotation import Annotation, wrapped
from sbmlimits.plotting.labels import axis_label, fixed_settings, setting, value_label
from sbmlimits.plotting.style import GUIDE, MARKERS, new_figure

MAX_PANELS = 9
MAX_SERIES = 11
_CURVE_STEPS = 48  # about as many as make a curve look smooth

Choice = dict[str, int]  # for some parameters, the position of one value in the grid


@dataclass(frozen=True)
class Series:
    choice: Choice
    colour: Any
    marker: str


def spread(count: int, most: int) -> list[int]:
    """Up to `most` positions, evenly from the first to the last."""
    return sorted(set(np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()))


class Facets:
    """A study's tables, and the figure being made of them. What does not fit is thinned out, and the figure says so.

    `positions[table][axis]` is each row's position along an axis, and `resolve` makes a point of a value for each axis.
    Without the caller's `axes`, `make_figure` starts a figure.
    """

    figure: Figure

    def __init__(
        self,
        name: str,
        tables: dict[str, pd.DataFrame],
        positions: dict[str, dict[str, np.ndarray]],
        grid: dict[str, tuple[Any, ...]],
        resolve: Callable[[Iterable[Any]], dict[str, Any]],
        options: dict[str, Any],
        axes: Any,
        make_figure: Callable[..., Figure] | None,
    ) -> None:
        self.tables, self.grid, self.options = tables, grid, options
        self.table = tables["table"]
        self.swept = [name for name, values in grid.items() if len(values) > 1 and name != "replicate"]
        self.replicates = len(grid.get("replicate", [0]))
        self.notes: list[str] = []
        self._positions, self._resolve, self._make_figure = positions, resolve, make_figure
        self._given: list[Axes] = [] if axes is None else list(np.ravel(axes))
        if not all(hasattr(ax, "errorbar") for ax in self._given):
            raise InputError(f"ax must be a matplotlib Axes, or one for each panel, not {axes!r:.60}")
        self._annotation = Annotation(name, options, own_figure=not self._given)
        self.explain, self.name_axes = self._annotation.explain, self._annotation.name_axes
        self._thinned = False
        self._held: Choice = {}
        self._folded: list[str] = []
        self._colours: list[Any] = []

    def has(self, column: str, table: str = "table") -> bool:
        return column in self.tables.get(table, ()) and bool(self.tables[table][column].notna().any())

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

    def point(self, choice: Choice, values: Mapping[str, Any]) -> dict[str, Any]:
        """The point at `choice`, with `values` that need not be on the grid."""
        return self._resolve(values.get(name, axis[choice.get(name, 0)]) for name, axis in self.grid.items())

    def points(self) -> Iterator[dict[str, Any]]:
        """The point of each row of the main table."""
        for positions in zip(*self._positions["table"].values(), strict=True):
            yield self.point(dict(zip(self.grid, positions, strict=True)), {})

    def fine_values(self, choice: Choice, name: str) -> list[Any]:
        """The values of a numeric axis, and enough between them for a smooth curve, where they make a point."""
        values, found = self.grid[name], set(self.grid[name])
        between = np.geomspace if self._is_logarithmic(name) else np.linspace
        for low, high in pairwise(values):
            for value in between(low, high, 1 + math.ceil(_CURVE_STEPS / (len(values) - 1)))[1:-1].tolist():
                found.add(round(value) if getattr(PARAMETERS.get(name), "kind", "") == "integer" else value)
        return [value for value in sorted(found) if self._exists(choice, {name: value})]

    def _exists(self, choice: Choice, values: Mapping[str, Any]) -> bool:
        try:
            self.point(choice, values)
        except InputError:
            return False
        return True

    def room_for(self, stack: int) -> int:
        """How many of a stack of panels to draw: only the first, on a single Axes of the caller's."""
        return 1 if len(self._given) == 1 else stack

    def panels(
        self, used: Sequence[str | None], stack: int = 1, aspect: float = 0.85, as_series: bool = True, **sharing: Any
    ) -> list[tuple[Choice, list[Axes]]]:
        """Start the figure: a titled column of `stack` axes for each combination of the axes that are not `used`.

        On a single Axes of the caller's, those combinations become series instead, if `as_series` allows it.
        """
        names = [name for name in self.swept if name not in used]
        if len(self._given) == 1 and as_series:
            self._folded, names = names, []
        choices = self._combinations(names, len(self._given) or (MAX_PANELS if stack == 1 else 6), thin=not self._given)
        columns = len(choices) if len(choices) < 3 else 2 if len(choices) == 4 or self._ends_in_pairs(choices) else 3
        if self._given:
            if len(self._given) != stack * len(choices):
                fewer = f", or narrow {' and '.join(names)} with select" if names else ""
                raise InputError(f"this figure has {stack * len(choices)} panels; pass as many Axes{fewer}")
            self.figure = self._given[0].figure.figure
            grid = np.array(self._given).reshape(stack, -1).T
        elif len(choices) == 1:  # a stack then lies on its side
            self.figure, axes = new_figure(1, stack, aspect, self._make_figure, **(sharing if stack == 1 else {}))
            grid = np.array([axes])
        else:
            rows = math.ceil(len(choices) / columns)
            self.figure, axes = new_figure(rows * stack, columns, aspect, self._make_figure, **sharing)
            grid = np.array(axes).reshape(rows, stack, columns).transpose(0, 2, 1).reshape(-1, stack)
            for ax in grid[len(choices) :].flat:
                ax.remove()
        self._annotation.axes = list(grid[: len(choices), 0])
        for choice, column in zip(choices, grid, strict=False):
            if choice:
                column[0].set_title(wrapped(self._settings(choice), 90 // columns))
        return [(choice, list(column)) for choice, column in zip(choices, grid, strict=False)]

    def _combinations(self, names: Sequence[str], most: int, thin: bool = True) -> list[Choice]:
        counts = [len(self.grid[name]) for name in names]
        while thin and math.prod(counts) > most:
            counts[counts.index(max(counts))] = min(max(counts) - 1, most)
            self._thinned = True
        kept = (spread(len(self.grid[name]), count) for name, count in zip(names, counts, strict=True))
        return [dict(zip(names, positions, strict=True)) for positions in product(*kept)]

    def _ends_in_pairs(self, choices: list[Choice]) -> bool:
        return len(choices[0]) > 1 and len({[*choice.values()][-1] for choice in choices}) == 2

    def _settings(self, choice: Choice) -> list[str]:
        return [setting(name, self.grid[name], at) for name, at in choice.items()]

    def series_axes(self, name: str | None) -> list[str]:
        """The axes that tell series apart."""
        return [*filter(None, [name]), *self._folded]

    def series(self, name: str | None, panel: Choice) -> Iterator[Series]:
        """A colour and a marker for each value of an axis, entered in the legend."""
        choices = self._combinations(self.series_axes(name), MAX_SERIES)
        self._colours = self._colours or self._annotation.colours(len(choices))
        for number, (choice, colour) in enumerate(zip(choices, self._colours, strict=True)):
            self._annotation.name_series(self._settings(choice), colour)
            yield Series(panel | choice, colour, MARKERS[number % len(MARKERS)])

    def _is_logarithmic(self, name: str) -> bool:
        return self.grid[name][0] > 0 and self.options.get("log_x", is_geometric(self.grid[name]))

    def axis_label(self, name: str) -> str:
        return axis_label(name, self.grid.get("model", ()))

    def label_x(self, ax: Axes, name: str | None) -> None:
        """Name the x axis, and give it the scale and ticks that its values call for."""
        if name is None:
            ax.set_xticks([])
            return
        self.name_axes(ax, self.axis_label(name))
        values = self.grid[name]
        if not self.is_numeric(name):
            kept = spread(len(values), 8)
            ax.set_xticks(kept, [value_label(name, values, at) for at in kept])
            ax.set_xlim(-0.5, len(values) - 0.5)
        elif self._is_logarithmic(name):
            ax.set_xscale("log")
        elif values[0] == 0 and len(values) > 1 and self.options.get("log_x", is_geometric(values[1:])):
            ax.set_xscale("symlog", linthresh=values[1], linscale=0.5)
            ax.set_xlim(-0.2 * values[1], 1.3 * values[-1])
        elif all(isinstance(value, int) for value in values) and ax.get_xscale() == "linear":
            ax.locator_params("x", integer=True)

    def starts_row(self, ax: Axes) -> bool:
        """Whether a panel needs its own y label."""
        place = ax.get_subplotspec()
        return bool(self._given) or place is None or place.is_first_col()

    def say_empty(self, ax: Axes, text: str) -> None:
        """Explain a panel that has nothing to show."""
        ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=GUIDE)

    def finish(self) -> Figure:
        """Add the title, the legend and the footer."""
        if self._thinned:
            self.explain("a selection of the\ntable's values", linestyle="")
        self._annotation.finish(self.figure, fixed_settings(self.grid), self.notes)
        return self.figure


def is_geometric(values: Sequence[float] | np.ndarray) -> bool:
    """Whether values are spread more evenly on a logarithmic scale, over more than a decade."""
    if len(values) < 3 or values[0] <= 0 or not 12 * values[0] <= values[-1] < math.inf:
        return False
    linear, logs = np.diff(values), np.diff(np.log(values))
    return bool(logs.max() / logs.sum() < linear.max() / linear.sum())
