"""What is computed again, and what is not."""

import os
import shutil
import time

import pandas as pd
import pytest

import sbmlimits as sl


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_only_new_points_are_computed_and_tables_do_not_depend_on_batching(folder, other_folder, simulation):
    folder.configure(a=simulation)
    assert folder.tabulate() == 8
    grown = simulation | {"mu": [2, 2.5, 3], "replicates": 3}
    folder.configure(a=grown)
    assert folder.tabulate() == 18 - 8
    other_folder.configure(a=grown | {"mu": [3, 2.5, 2]})
    other_folder.tabulate("a", "--cores", "1")
    pd.testing.assert_frame_equal(folder.table(), other_folder.table(), check_exact=True)
    assert folder.table().error.nunique() > 12


def test_returning_to_earlier_values_computes_nothing_and_is_never_stale(folder, evolution):
    folder.configure(a=evolution)
    folder.tabulate()
    first = folder.table()
    assert list(first.error[:2]) == pytest.approx([0.2863803831, 0.1589930544])
    folder.configure(a=evolution | {"alpha": 0.4})
    shutil.rmtree(folder.path / ".snakemake")
    os.utime(folder.path / "results/a/table.parquet", (time.time() + 1e4,) * 2)
    assert folder.tabulate() == 4
    assert folder.table().error[0] == pytest.approx(0.3982143259)
    folder.configure(a=evolution)
    assert folder.tabulate() == 0
    pd.testing.assert_frame_equal(folder.table(), first)


def test_spelling_order_file_times_and_snakemake_records_do_not_matter(folder, evolution):
    folder.configure(a=evolution)
    folder.run()
    spelled = {"mu": [3.0, "2e0", 3], "alpha": "1e-1", "epsilon": {"from": 0.1, "to": 0.5, "count": 2}}
    folder.configure(a=evolution | spelled, seed="1")
    shutil.rmtree(folder.path / ".snakemake")
    assert "Nothing to be done" in folder.run()
    for path in folder.path.rglob("*"):
        path.touch()
    folder.run()
    assert folder.stored() == 4


def test_plot_options_and_plot_code_redraw_and_result_code_recomputes(folder, evolution):
    source = folder.own_source()
    table, figure = (folder.path / "results/a" / name for name in ("table.parquet", "figure.png"))
    bounds = {"analysis": "mdl_bounds", "groups": 10, "degree": 10}
    folder.configure(a=evolution, b=bounds)
    folder.run("a", "results/b/table.parquet")
    written, pictures = table.stat().st_mtime_ns, {figure.read_bytes()}
    folder.configure(a=evolution | {"plot": {"title": r"costs $5 or $\oops"}}, b=bounds)
    folder.run("results/a")
    pictures.add(figure.read_bytes())
    edit(source / "plotting/style.py", "#0072B2", "#111111")
    folder.run("results/a/figure.png")
    pictures.add(figure.read_bytes())
    edit(source / "analyses/evolution.py", 'else "error")', 'else "information")')
    folder.run("a")
    pictures.add(figure.read_bytes())
    (folder.path / "matplotlibrc").write_text("font.size: 12")
    folder.run("a")
    assert len(pictures | {figure.read_bytes()}) == 5
    assert (table.stat().st_mtime_ns, folder.stored()) == (written, 5)

    # A kernel that the analysis reaches only through other modules, and that numba has cached.
    before = folder.table().error
    edit(source / "theory/_quadrature.py", "/ scale)) / 2", "/ scale)) / 4")
    assert folder.tabulate("a", "results/b/table.parquet") == 4
    assert list(folder.table().error) == pytest.approx(list(before / 2))
    assert not figure.exists()

    edit(source / "version.py", sl.__version__, "99.0")
    assert folder.tabulate("b") == 1
    assert folder.table("b").attrs["package_version"] == "99.0"


def test_forcing_one_study(folder, evolution):
    folder.configure(a=evolution, b=evolution | {"mu": 5})
    assert folder.tabulate() == 4
    assert not (folder.path / "results/b").exists()
    assert folder.tabulate("a", "--forceall") == 4
    assert folder.tabulate("a", "--force") == 0
    folder.configure(a=evolution | {"mu": [2, 3, 4]})
    assert folder.tabulate("a", "--forcerun", "compute_points") == 6
    folder.configure(a=evolution)
    folder.sbmlimits("run", "a", "-F")
    assert folder.stored() == 18
    assert len(folder.table()) == 4


def test_options_are_compared_on_the_same_graphs_and_the_seed_changes_them(folder, simulation):
    study = simulation | {"mu": 3, "epsilon": 0.5, "iterations": 0, "field": [True, False]}
    folder.configure(a=study)
    folder.tabulate()
    errors = folder.table().pivot(index="replicate", columns="field", values="error")
    assert list(errors[True]) == list(errors[False]) and errors[True].is_unique
    folder.configure(a=study, seed=2)
    assert folder.tabulate() == 4
    assert set(folder.table().error).isdisjoint(errors[True])


def test_editing_a_graph_file_recomputes_its_study(folder):
    cliques = [f"{u + shift},{v + shift}\n" for shift in (0, 12, 24) for u in range(12) for v in range(u)]
    (folder.path / "edges.csv").write_text("".join(cliques[:132]))
    (folder.path / "truth.csv").write_text("".join(f"{node},{node // 12}\n" for node in range(24)))
    folder.configure(a={"analysis": "mdl", "graph": "edges.csv", "truth": "truth.csv"})
    folder.run()
    assert (folder.table().groups_found[0], folder.table().nmi[0]) == (2, 1)
    (folder.path / "edges.csv").write_text("".join(cliques))
    assert folder.tabulate() == 1
    assert folder.table().groups_found[0] == 3


def test_a_table_records_a_config_that_makes_it_again(folder, other_folder, simulation):
    folder.configure(a=simulation | {"epsilon": None, "alpha": None, "side": [[0.9, 0.1], [0.3, 0.7]]}, seed=7)
    folder.tabulate()
    made = folder.table().attrs
    assert (made["seed"], made["format_version"], made["package_version"]) == (7, 2, sl.__version__)
    other_folder.configure(seed=7, **made["config"]["studies"])
    other_folder.tabulate()
    pd.testing.assert_frame_equal(folder.table(), other_folder.table())
    assert (folder.table().n.dtype, folder.table().field.dtype) == ("int64", bool)


def test_configs_share_a_folder_and_clean_keeps_what_is_published(folder, evolution):
    folder.configure("one.yaml", a=evolution)
    folder.configure("two.yaml", a=evolution | {"mu": 5})
    folder.sbmlimits("run", "one.yaml", "results/a/table.parquet")
    assert "belongs to one.yaml" in folder.sbmlimits("run", "two.yaml", succeeds=False)
    folder.configure("two.yaml", b=evolution | {"mu": [5, 6]})
    folder.sbmlimits("run", "two.yaml", "results/b/table.parquet")
    folder.configure("two.yaml", b=evolution | {"mu": 5})
    folder.sbmlimits("run", "two.yaml", "results/b/table.parquet")
    assert (len(folder.table("a")), folder.stored()) == (4, 8)
    folder.sbmlimits("clean")
    assert folder.stored() == 6
    folder.configure("one.yaml", c=evolution)  # gives up the name
    folder.configure("two.yaml", a=evolution)
    assert folder.tabulate("a", "--configfile", "two.yaml") == 0
