"""One look for every figure: print size, readable type, colours that survive colour blindness."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sbmlimits.atomic import replacing

# Okabe and Ito's palette, without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX"
GUIDE = "0.45"  # diagonals, thresholds and other lines that are not data
PAGE_WIDTH = 7.0  # inches: two columns of a journal

_SETTINGS: Any = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "figure.titlesize": 10,
    "legend.fontsize": 7.5,
    "legend.title_fontsize": 8,
    "legend.frameon": False,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "savefig.dpi": 200,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
}


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save inside this block."""
    with mpl.rc_context(_SETTINGS):
        yield


def new_figure(rows: int = 1, columns: int = 1, aspect: float = 0.8, **options: Any) -> tuple[Figure, list[Axes]]:
    """A figure at print size and its panels, row by row. `aspect` is a panel's height over its width."""
    width = 4.6 if columns == 1 else PAGE_WIDTH
    figure = Figure(figsize=(width, rows * aspect * min(width / columns, 3.5) + 0.4), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False, **options).flat)


def palette(count: int) -> list[Any]:
    """Distinct colours for a few series; an ordered ramp for many."""
    if count <= len(COLOURS):
        return list(COLOURS[:count])
    return list(mpl.colormaps["viridis"](np.linspace(0, 0.9, count)))


def literal(text: object) -> str:
    """A user's text, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def save(figure: Figure, path: Path) -> None:
    """Write the figure whole or not at all, in the format that its name ends with."""
    with replacing(path) as temporary:
        figure.savefig(temporary, metadata={"CreationDate": None} if path.suffix == ".pdf" else None)
