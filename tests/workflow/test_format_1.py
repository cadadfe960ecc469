"""format_1.tar.xz is a working folder as release 0.1.0 left it; format_1_tables.tar.xz has its other analyses."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import sbmlimits as sl
from sbmlimits.inference import scores


@pytest.fixture
def old(folder):
    shutil.unpack_archive(Path(__file__).with_name("format_1.tar.xz"), folder.path, filter="data")
    return folder


def test_it_loads_whole(old):
    chart, runs = (sl.load(old.path / "results" / name) for name in ("chart", "runs"))
    pd.testing.assert_frame_equal(chart.tables["trajectory"], old.table("chart", "trajectory"))
    pd.testing.assert_frame_equal(runs.table, old.table("runs"))
    assert runs.table.attrs["format_version"] == 1 and len(runs.summary()) == 4
    assert chart.plot().axes[0].has_data() and runs.plot().axes[0].has_data()
    drawn = runs.sample(4)
    beliefs = sl.belief_propagation(drawn.graph, drawn.observed, drawn.model, drawn.side)
    assert scores.error(beliefs.posterior, drawn.truth) == runs.table.error[4]


@pytest.mark.parametrize("with_store", [True, False])
def test_it_runs_on(old, with_store):
    if not with_store:
        shutil.rmtree(old.path / ".sbmlimits")
    before, steps = old.table("runs"), old.table("chart", "trajectory")
    old.run()
    labelled = before.alpha.notna()
    assert list(old.table("runs").error[labelled]) == list(before.error[labelled])
    assert list(old.table("runs").point) == list(before.point)
    assert list(old.table("chart", "trajectory").error) == pytest.approx(list(steps.error))
    pd.testing.assert_frame_equal(sl.load(old.path / ".sbmlimits/outdated/runs").table, before)
    assert not list(old.path.glob("results/*/.config"))


def test_its_names_still_belong_to_their_config(old, evolution):
    old.configure("other.yaml", runs=evolution)
    assert "belongs to config/config.yaml" in old.sbmlimits("run", "other.yaml", succeeds=False)
    assert "kept 9 points" in old.sbmlimits("clean")


def test_the_other_analyses_can_be_drawn(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1_tables.tar.xz"), tmp_path, filter="data")
    figures = {folder.name: sl.load(folder).plot() for folder in tmp_path.glob("results/*")}
    assert len(figures) == 7 and all(figure.axes[0].has_data() for figure in figures.values())
    impossible, _, easy = (area.get_paths()[0].vertices[:, 1] for area in figures["threshold"].axes[0].collections)
    assert impossible.mean() < easy.mean()
