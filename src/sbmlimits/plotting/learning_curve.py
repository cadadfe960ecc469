"""The figure of a learning curve."""

from pathlib import Path

lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from sbmlimits.plotting.style import COLOURS, GUIDE, axes_or_new, house_style, new_figure, save


def plot_learning_curve(curve: pd.DataFrame, target_error: float | None = None, ax: Axes | None = None) -> Figure:
    """The error against the number of labels, with its interval. What is extrapolated is dashed.

    Parameters
    ----------
    curve
        From `learning_curve`.
    target_error, ax
        A level to mark, and Axes of your own.

    Returns
    -------
    Figure

    Examples
    --------
    >>> drawn = sl.sample(sl.Planted(2, 0.8, 6), n=3000)
    >>> curve = sl.learning_curve(drawn.graph, dict(enumerate(drawn.truth[:300])), [100, 300, 900])
    >>> sl.plot_learning_curve(curve).axes[0].get_xlabel()
    'labelled nodes'
    """
    rows = curve.dropna().sort_values("labels").reset_index(drop=True)
    with axes_or_new(ax) as ax:
        ax.fill_between(
            rows["labels"], rows["low"], rows["high"], color=COLOURS[0], alpha=0.15, linewidth=0, label="90% interval"
        )
        for method, part in rows.groupby("method", sort=False):
            joined = rows.loc[part.index[0] - 1 : part.index[-1]]
            ax.plot(
                joined["labels"],
                joined["error"],
                "--" if method == "extrapolated" else "-",
                color=COLOURS[0],
                label=method,
            )
        if target_error is not None:
            ax.axhline(target_error, color=GUIDE, linewidth=0.8, linestyle=":", label="target")
        ax.set(xscale="log", xlabel="labelled nodes", ylabel="error on the unlabelled nodes", ylim=(0, None))
        ax.margins(x=0)
        ax.xaxis.set(
            major_locator=LogLocator(subs=(1, 3) if rows["labels"].max() > 30 * rows["labels"].min() else (1, 2, 5)),
            major_formatter=StrMethodFormatter("{x:,.0f}"),
            minor_formatter=NullFormatter(),
        )
        ax.legend()
    return ax.figure.figure


def save_learning_curve(path: Path, curve: pd.DataFrame, target_error: float | None) -> None:
    """The figure of `sbmlimits plan`."""
    with house_style():
        save(plot_learning_curve(curve, target_error, new_figure()[1][0]), path)
