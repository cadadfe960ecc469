"""One look for every figure: print size, readable type, colours that survive colour blindness.

Analyses import this folder while a run is planned, so matplotlib is imported lazily.
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

lazy import matplotlib as mpl
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sbmlimits.atomic import replacing

# Okabe and Ito's palette, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX"
GUIDE = "0.45"  # diagonals, thresholds and other lines that are not data
PAGE_WIDTH = 7.0  # inches: two columns of a journal
FONT_SIZE = 8.5

_SETTINGS: dict[str, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": "medium",
    "legend.fontsize": "small",
    "legend.title_fontsize": "medium",
    "legend.frameon": False,
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}
_styled: dict[str, Any] = {}  # the settings of the block in progress


def is_users(setting: str) -> bool:
    """Whether a matplotlibrc, a style or a program has chosen this setting."""
    name: Any = setting
    return mpl.rcParams[name] != mpl.rcParamsDefault[name] or setting in _in_file(mpl.matplotlib_fname())


@cache
def _in_file(path: str) -> set[str]:
    return set(mpl.rc_params_from_file(path, use_default_template=False))


@contextmanager
def house_style(options: Mapping[str, Any] | None = None, own_figure: bool = True) -> Iterator[None]:
    """Draw inside this block. The plot options come first, then the user's settings, and last ours."""
    # A notebook's backend turns on interactive mode as it loads. Inside the block, that would be undone at its end.
    if (pyplot := sys.modules.get("matplotlib.pyplot")) and not pyplot.get_fignums():
        pyplot.draw_if_interactive()
    ours = {name: value for name, value in _SETTINGS.items() if own_figure and not is_users(name)}
    names = {"font": "font.family", "font_size": "font.size"}
    settings: Any = ours | {names[name]: value for name, value in (options or {}).items() if name in names}
    _styled.update(settings)
    try:
        with mpl.rc_context(settings):
            yield
    finally:
        _styled.clear()


def new_figure(
    rows: int = 1, columns: int = 1, aspect: float = 0.8, make: Callable[..., Figure] | None = None, **options: Any
) -> tuple[Figure, list[Axes]]:
    """A figure at print size and its panels, row by row. `aspect` is a panel's height over its width."""
    width = 4.6 if columns == 1 else PAGE_WIDTH
    figure = (make or Figure)(figsize=(width, rows * aspect * min(width / columns, 3.5) + 0.4), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **options).flat)
    # Some settings are read only when a figure is saved, long after the block has ended.
    figure.savefig = partial(_save_styled, figure, dict(_styled))  # type: ignore[method-assign]
    return figure, axes


def _save_styled(figure: Figure, settings: Any, *arguments: Any, **options: Any) -> None:
    with mpl.rc_context(settings):
        type(figure).savefig(figure, *arguments, **options)


def typeset_powers(figure: Figure) -> None:
    """Write a scale's power of ten as mathematics. To typeset every tick would take a seventh of a figure's time."""
    least, most = (10.0**power for power in mpl.rcParams["axes.formatter.limits"])
    for axis in (axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)):
        formatter, largest = axis.get_major_formatter(), max(map(abs, axis.get_view_interval()))
        if isinstance(formatter, mpl.ticker.ScalarFormatter) and not 20 * least < largest < most:
            formatter.set_useMathText(True)


@contextmanager
def axes_or_new(ax: Axes | None, aspect: float = 0.8) -> Iterator[Axes]:
    """The caller's Axes in the caller's style, or those of a new figure in ours."""
    with house_style(own_figure=ax is None):
        yield ax or new_figure(aspect=aspect, make=pyplot.figure)[1][0]


def literal(text: object) -> str:
    """A user's text, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    """Write the figure whole or not at all, in the format that its name ends with."""
    with replacing(path) as temporary:
        figure.savefig(temporary, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
