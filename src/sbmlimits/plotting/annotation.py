"""A figure's words: axis labels, legend, title and footer, on a figure of our own or on the caller's Axes."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
lazy import matplotlib as mpl
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.lines import Line2D

from sbmlimits.errors import InputError
from sbmlimits.plotting.style import FONT_SIZE, GUIDE, is_users, literal, typeset_powers

_OURS = "sbmlimits"  # marks a label as written here, and not by the caller
_DISTINCT_COLOURS = 7  # more series than this get an ordered ramp
_NARROWEST_BESIDE = 4.5  # inches: a narrower figure has its legend inside
# For each of the callers' Axes, what each call has drawn on it: its traits, and its series' entries in the legend.
_DRAWN: WeakKeyDictionary[Axes, list[tuple[list[str], dict[str, Line2D]]]] = WeakKeyDictionary()


class Annotation:
    """`axes` is the first Axes of each panel."""

    axes: list[Axes]

    def __init__(self, study: str, options: Mapping[str, Any], own_figure: bool) -> None:
        self._study, self._options, self._own_figure = study, options, own_figure
        self._series: dict[str, Any] = {}
        self._keys: dict[str, dict[str, Any]] = {}
        self._quantity = ""

    def _text(self, option: str) -> str:
        return self._options[option] if self._options.get("math") else literal(self._options[option])

    def colours(self, count: int) -> list[Any]:
        """The next colours of the Axes' own cycle, so that a second study goes on where the first one stopped."""
        if "color" in self._options:
            if not mpl.colors.is_color_like(self._options["color"]):
                raise InputError(
                    f"plot: color must be a name or a code such as #0072B2, not {self._options['color']!r}"
                )
            return [self._options["color"]] * count
        if count > _DISTINCT_COLOURS:
            return list(map(tuple, mpl.colormaps["viridis"](np.linspace(0, 0.9, count))))
        lines = [self.axes[0].plot([], [])[0] for _ in range(count)]
        for line in lines:
            line.remove()
        return [line.get_color() for line in lines]

    def name_series(self, settings: Sequence[str], colour: Any) -> None:
        self._series[", ".join(settings)] = colour

    def explain(self, label: str, **look: Any) -> None:
        """Say in the legend what a kind of line or marker means."""
        self._keys.setdefault(label, {"color": "0.15", **look})

    def name_axes(self, ax: Axes, x: str | None = None, y: str | None = None) -> None:
        """A label that the caller has set stays. One of ours gains the new quantity."""
        self._quantity = self._quantity or y or ""
        for axis, option, text in ((ax.xaxis, "x_label", x), (ax.yaxis, "y_label", y)):
            present = axis.label.get_text()
            if text and option in self._options and (ax in self.axes or option == "x_label"):
                axis.set_label_text(self._text(option), gid=None)
            elif text and (not present or axis.label.get_gid() == _OURS):
                parts = dict.fromkeys(filter(None, [*present.split(", "), text]))
                axis.set_label_text(", ".join(parts), gid=_OURS)

    def finish(self, figure: Figure, fixed: list[str], notes: list[str]) -> None:
        """`fixed` are the parameters with one value, which with the `notes` make the footer."""
        footer = self._options.get("footer", self._own_figure)
        if self._own_figure:
            self._finish_figure(figure, bool(footer))
        else:
            self._finish_axes(self.axes[0], [literal(self._study), self._quantity, *fixed])
        if footer:
            width = int(figure.get_figwidth() * 17 * FONT_SIZE / _font_size())
            text = wrapped(fixed + notes, width) if footer is True else self._text("footer")
            figure.supxlabel(text, fontsize="small", color=GUIDE)

    def _finish_figure(self, figure: Figure, footer: bool) -> None:
        if not is_users("axes.formatter.use_mathtext"):
            typeset_powers(figure)
        label = [self._text("label")] if "label" in self._options else []
        series = {", ".join(filter(None, [*label, name])): _swatch(colour) for name, colour in self._series.items()}
        entries = {
            name: look for name, look in (series | self._keys).items() if name and self._options.get("legend", True)
        }
        width, height = figure.get_size_inches()
        if entries:
            width, height = max(width, 5.8), max(height, 0.17 * len(entries) + 0.9)
        size = (width, height + 0.15 * footer + 0.2 * ("title" in self._options))
        size = self._options.get("size", mpl.rcParams["figure.figsize"] if is_users("figure.figsize") else size)
        figure.set_size_inches(*size)
        if entries:
            handles = [mpl.lines.Line2D([], [], **look) for look in entries.values()]
            if size[0] < _NARROWEST_BESIDE:
                self.axes[0].legend(handles, list(entries))
            else:
                figure.legend(handles, list(entries), loc="outside right center")
        if "title" in self._options:
            figure.suptitle(self._text("title"), wrap=True)

    def _finish_axes(self, ax: Axes, traits: list[str]) -> None:
        """Entries are empty lines on the Axes, so that the caller's own call of `legend` finds them too.

        Where calls share an Axes, each one's series are named after the traits in which the calls differ.
        """
        own = {name: ax.plot([], [], **_swatch(colour))[0] for name, colour in self._series.items()}
        drawn = _DRAWN[ax] = [call for call in _DRAWN.get(ax, []) if any(line.axes for line in call[1].values())]
        if "label" in self._options:
            for name, line in own.items():
                line.set_label(", ".join(filter(None, [self._text("label"), name])))
        drawn.append((traits, {} if "label" in self._options else own))
        for its_traits, lines in drawn:
            special = [trait for trait in its_traits if not all(trait in others for others, _ in drawn)]
            special = special[:1] if special[:1] == its_traits[:1] else special
            for name, line in lines.items():
                line.set_label(", ".join(filter(None, [*special, name])) or "_")
        for label in self._keys.keys() & {line.get_label() for line in ax.lines}:
            next(line for line in ax.lines if line.get_label() == label).remove()  # so that these come last
        for label, look in self._keys.items():
            ax.plot([], [], label=label, **look)
        if self._options.get("legend", True) and ax.get_legend_handles_labels()[0]:
            sizes: Any = {} if is_users("legend.fontsize") else {"fontsize": "x-small", "labelspacing": 0.3}
            ax.legend(framealpha=0.6, **sizes)
        if "title" in self._options:
            (ax.set_title if len(self.axes) == 1 else ax.figure.suptitle)(self._text("title"))


def _swatch(colour: Any) -> dict[str, Any]:
    return {"color": colour, "linewidth": 2}


def _font_size() -> float:
    return mpl.rcParams["font.size"]


def wrapped(parts: Sequence[str], width: int) -> str:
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
