"""Summaries, and what figures show."""

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot as plt

import sbmlimits as sl
from sbmlimits.inference import scores

STUDY = {"analysis": "simulation", "model": "symmetric", "mu": [1, 3, 5], "degree": 8, "alpha": 0.2, "epsilon": 0.3}


def sweep(study=None, **keys):
    return sl.sweep((study or STUDY | {"n": 1000, "replicates": 3}) | keys, cores=1, progress=False)


def legend(owner):
    return [text.get_text() for text in (owner.legends[0] if hasattr(owner, "legends") else owner.get_legend()).texts]


def test_the_summary_has_means_and_standard_errors():
    results = sweep()
    errors, summary = results.table.error.to_numpy().reshape(3, 3), results.summary()
    assert summary.error.tolist() == pytest.approx(errors.mean(axis=1))
    assert summary.error_se.tolist() == pytest.approx(errors.std(axis=1, ddof=1) / 3**0.5)
    assert summary.mu.tolist() == [1, 3, 5] and "replicate" not in summary
    assert len(repr(results)) < 400 and "3 mu x 3 replicates" in repr(results)


def test_the_graph_behind_a_row():
    results = sweep(epsilon=[0.1, 0.3])
    for row in (0, results.table.iloc[10]):
        drawn = results.sample(row)
        beliefs = sl.belief_propagation(drawn.graph, drawn.observed, drawn.model, drawn.side)
        assert scores.error(beliefs.posterior, drawn.truth) == results.table.error[getattr(row, "name", row)]
    with pytest.raises(sl.InputError, match="drew no graph"):
        sweep(STUDY, analysis="evolution").sample(0)


def test_a_figure_shows_means_error_bars_smooth_theory_and_the_threshold():
    results = sweep()
    figure, summary = results.plot(), results.summary()
    (ax,) = figure.axes
    markers, _, (bars,) = ax.containers[0]
    assert list(markers.get_ydata()) == pytest.approx(summary.error.tolist())
    assert [np.ptp(bar[:, 1]) / 2 for bar in bars.get_segments()] == pytest.approx(summary.error_se.tolist())
    assert "± standard error of 3 runs" in legend(figure)
    theory = next(line for line in ax.lines if len(line.get_xdata()) > 40)
    mu, error = theory.get_xydata()[7]
    assert error == sl.density_evolution(sl.Symmetric(mu, 8), sl.SideInfo.noisy(0.2, 0.3)).error
    (mark,) = (line.get_xdata()[0] for line in ax.lines if list(line.get_ydata()) == [0, 1])
    assert sl.Symmetric(mark, 8).kesten_stigum() == pytest.approx(1, abs=1e-3)


def test_two_studies_and_two_columns_share_the_callers_axes():
    figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3))
    left.set_xlabel("mine")
    assert sweep().plot(left) is sweep(degree=20).plot(ax=left) is figure
    assert legend(left)[:2] == [r"$\langle k\rangle$ = 8", r"$\langle k\rangle$ = 20"]
    assert len({container[0].get_color() for container in left.containers}) == 2
    sweep().plot(right, y="error"), sweep().plot(right, y="information", label="bits")
    assert right.get_ylabel() == "error, information (bits)" and "bits" in legend(right)
    assert (left.get_xlabel(), figure.get_supxlabel(), tuple(figure.get_size_inches())) == ("mine", "", (9, 3))


def test_on_one_axes_panels_become_series():
    results = sweep(STUDY, analysis="evolution", degree=[5, 10], alpha=[0.1, 0.2])
    assert len(results.plot().axes) == 2
    ax = results.plot(plt.subplots()[1]).axes[0]
    assert len([line for line in ax.lines if len(line.get_xdata()) == 3]) == 4
    with pytest.raises(sl.InputError, match="has 2 panels"):
        results.plot(plt.subplots(3)[1])


def test_size_fonts_labels_and_footer_are_the_users():
    results = sweep(STUDY, analysis="evolution")
    figure = results.plot(size=(3, 2), font_size=13, font="serif", x_label="$5", y_label="y", footer=False, title="T")
    figure.savefig("figure.pdf")
    ax = figure.axes[0]
    assert (tuple(figure.get_size_inches()), figure.get_supxlabel(), ax.get_xlabel()) == ((3, 2), "", r"\$5")
    assert (ax.yaxis.label.get_size(), ax.get_xticklabels()[-1].get_family()) == (13, ["serif"])
    assert results.plot(footer="mine").get_supxlabel() == "mine" and "symmetric" in results.plot().get_supxlabel()
    with mpl.rc_context({"font.size": 15, "figure.figsize": (5, 5), "axes.prop_cycle": mpl.cycler(color=["red"])}):
        ax = results.plot().axes[0]
    assert (ax.xaxis.label.get_size(), ax.figure.get_figheight(), ax.lines[0].get_color()) == (15, 5, "red")
    with pytest.raises(sl.InputError, match="did you mean 'font_size'"):
        results.plot(fontsize=3)


def test_saving_replaces_nothing_and_loading_names_its_trouble():
    sweep(STUDY, analysis="exit").save("results/mine")
    assert set(sl.load("results/mine").tables) == {"table", "trajectory"}
    with pytest.raises(sl.InputError, match="holds other results"):
        sweep(STUDY, analysis="evolution").save("results/mine")
    with pytest.raises(sl.InputError, match="did you mean 'results/mine'"):
        sl.load("results/mien")


def test_a_summary_keeps_its_columns_apart_from_the_users():
    def f(z_se, replicate):
        return {"y": 2 * replicate, "y_se": 5, "z": 0, "replicates": 99}

    row = sweep({"analysis": f, "z_se": 7, "replicates": 2}).summary().iloc[0]
    assert list(row[["y_se", "y_se_", "z_se", "z_se_", "replicates", "replicates_"]]) == [5, 1, 7, 0, 99, 2]
