"""What a study gives: its tables, their summary, its figure, and the graphs behind its rows."""

import json
import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
lazy from matplotlib import pyplot
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from sbmlimits.analyses._sampled import sample_at
from sbmlimits.errors import InputError, located, suggestion
from sbmlimits.sweeps.axes import axis_values, free_values
from sbmlimits.sweeps.plot_options import checked_plot_options
from sbmlimits.sweeps.published import FIGURE, read_stamp
from sbmlimits.sweeps.store import write_parquet
from sbmlimits.sweeps.study import Study
from sbmlimits.sweeps.table import provenance, recorded_study
from sbmlimits.sweeps.yaml_file import plain_values
lazy from sbmlimits.graphs.sampling import Sample
lazy from sbmlimits.plotting.facets import Facets
lazy from sbmlimits.plotting.style import house_style


class Results:
    """The tables of one study, from `sweep` or `load`.

    Attributes
    ----------
    table
        The main table: a column for each parameter and each result. `table.attrs` says what made it.
    tables
        Every table by name, such as "trajectory".

    Examples
    --------
    >>> sl.sweep({"analysis": "mdl_bounds", "groups": [2, 10], "degree": 10})
    <Results of mdl_bounds: 2 points (2 groups)
     columns: c_mdl, c_ks, c_gap>
    """

    def __init__(self, study: Study, tables: Mapping[str, pa.Table]) -> None:
        self._study, self._stored = study, dict(tables)
        self.tables: dict[str, pd.DataFrame] = {name: table.to_pandas() for name, table in tables.items()}
        self.table: pd.DataFrame = self.tables["table"]
        for name, table in tables.items():
            self.tables[name].attrs = json.loads(table.schema.metadata[b"sbmlimits"])
        # Points are in the order of the grid, which gives each row's place even along an axis of matrices.
        self._points = pd.Index(self.table["point"].unique())

    def _positions(self, table: pd.DataFrame) -> dict[str, np.ndarray]:
        shape = [len(values) for values in self._study.grid.values()]
        places = np.unravel_index(self._points.get_indexer(table["point"]), shape) if shape else ()
        return dict(zip(self._study.grid, places, strict=True))

    def _results(self, table: pd.DataFrame) -> list[str]:
        return [
            name
            for name in table
            if name != "point" and (name not in self._study.grid or name in self._study.analysis.columns)
        ]

    def summary(self) -> pd.DataFrame:
        """Each numeric result's mean over the replicates, and its standard error s / sqrt(replicates).

        Returns
        -------
        DataFrame
            A row per point (or as many as one replicate has): the parameters, `replicates`, and for each result
            COLUMN and COLUMN_se. A flag such as `converged` becomes the share of replicates in which it is true.
            If the table already has a column of such a name, the summary's own ends with _.

        Examples
        --------
        >>> study = {"analysis": "simulation", "model": "symmetric", "mu": [2, 4], "degree": 8, "n": 500}
        >>> sl.sweep(study | {"replicates": 3}).summary()[["mu", "replicates"]].values.tolist()
        [[2.0, 3.0], [4.0, 3.0]]
        """
        table = self.table.copy(deep=False)
        table.attrs = {}
        replicates = len(self._study.grid.get("replicate", [0]))
        rows = [self._points.get_indexer(table["point"]) // replicates, table.groupby("point").cumcount().to_numpy()]
        grouped, results = table.groupby(rows), self._results(table)
        columns = {name: grouped[name].first() for name in self._study.grid if name not in ("replicate", *results)}

        def unused(name: str) -> str:
            return unused(f"{name}_") if name in table else name

        columns[unused("replicates")] = grouped.size()
        for name in results:
            if self._is_numeric(name):
                values = table[name].astype(float).groupby(rows)
                columns |= {name: values.mean(), unused(f"{name}_se"): values.sem()}
            else:
                columns[name] = grouped[name].first().where(grouped[name].nunique() <= 1)
        return pd.DataFrame(columns).reset_index(drop=True)

    def _is_numeric(self, column: str) -> bool:
        kinds = ("integer", "floating", "boolean", "mixed-integer-float", "empty")
        return pd.api.types.infer_dtype(self.table[column]) in kinds

    def select(self, **values: Any) -> Results:
        """The results at some of the values of the study's axes.

        Parameters
        ----------
        **values
            For each axis to narrow, one of its values or a list of them. `lambda_` stands for `lambda`.

        Returns
        -------
        Results

        Examples
        --------
        >>> results = sl.sweep({"analysis": "mdl_bounds", "groups": [2, 10], "degree": [4, 10]})
        >>> results.select(degree=10).table.c_mdl.round(3).tolist()
        [0.757, 0.477]
        """
        grid, kept = dict(self._study.grid), {}
        for written, given in plain_values(values).items():
            if (name := "lambda" if written == "lambda_" else written) not in grid or name == "replicate":
                raise InputError(f"the study has no axis '{name}'; {suggestion(name, grid.keys() - {'replicate'})}")
            parameter = self._study.parameter(name)
            wanted = axis_values(parameter, given) if parameter else free_values(name, given)
            for value in (value for value in wanted if value not in grid[name]):
                raise InputError(f"{name} is never {value}; its values are {list(grid[name])!r:.200}")
            kept[name] = [position for position, value in enumerate(grid[name]) if value in wanted]
            grid[name] = tuple(grid[name][position] for position in kept[name])
        study, tables = replace(self._study, grid=grid), {}
        made = json.dumps(self.table.attrs | {"config": provenance(study)["config"]})
        for name, table in self._stored.items():
            positions, chosen = self._positions(table.select(["point"]).to_pandas()), np.ones(len(table), bool)
            for axis in kept:
                chosen &= np.isin(positions[axis], kept[axis])
            tables[name] = table.filter(chosen).replace_schema_metadata({"sbmlimits": made, "PANDAS_ATTRS": made})
        return Results(study, tables)

    def plot(self, ax: Axes | Sequence[Axes] | np.ndarray | None = None, **options: Any) -> Figure:
        """Draw the study's figure.

        Parameters
        ----------
        ax
            Where to draw: one Axes, or one for each panel. On one, what would have been panels become series, and
            colours go on from those already there. By default, a new figure at print size.
        **options
            The config's plot options, such as x, y, series, title, label, size, font_size and footer.

        Returns
        -------
        Figure

        Examples
        --------
        >>> import matplotlib.pyplot as plt
        >>> figure, ax = plt.subplots()
        >>> results = sl.sweep({"analysis": "evolution", "model": "symmetric", "mu": [1, 2, 3], "alpha": 0.2})
        >>> results.plot(ax, y="error") is results.plot(ax, y="information") is figure
        True
        """
        return self.draw(ax, options, pyplot.figure)

    def draw(self, ax: Any, options: Mapping[str, Any], new_figure: Any) -> Figure:
        """`plot`, with `new_figure` in place of pyplot's."""
        study = self._study
        numeric = [name for name in self._results(self.table) if self._is_numeric(name)]
        chosen = checked_plot_options(study.plot | plain_values(options), study, numeric)
        tables = {name: table.reset_index(drop=True) for name, table in self.tables.items()}
        for table in tables.values():
            table.attrs = {}  # pandas would copy them at every operation
        # Results that are younger than the stored format have no value there.
        younger = [name for name in study.analysis.columns if "." not in name and name not in self.table]
        tables["table"] = tables["table"].assign(**dict.fromkeys(younger, np.nan))
        positions = {name: self._positions(table) for name, table in tables.items()}
        facets = Facets(study.name, tables, positions, study.grid, study.resolve, chosen, ax, new_figure)
        with house_style(chosen, own_figure=ax is None):
            import_module(study.module).draw(facets)
            return facets.finish()

    def sample(self, row: int | pd.Series) -> Sample:
        """Draw again the very graph and labels behind a row of the table.

        Parameters
        ----------
        row
            The row's label in `table.index`, or the row itself.

        Returns
        -------
        Sample
            `.graph`, `.truth` and `.observed`, with the `.model` and the `.side` that they were drawn from.

        Examples
        --------
        >>> results = sl.sweep({"analysis": "mdl", "model": "planted", "groups": 2, "c": 0.9, "degree": 8, "n": 100})
        >>> results.sample(0).graph.n_edges == int(results.table.edges[0])
        True
        """
        if not isinstance(row, pd.Series) and row not in self.table.index:
            raise InputError(f"the table has no row {row!r}; its rows are 0 to {len(self.table) - 1}")
        name = (row if isinstance(row, pd.Series) else self.table.loc[row]).get("point")
        if name not in self._points:
            raise InputError("that row is not from these results' tables; a row of the summary has no single graph")
        point = self._study.point(self._points.get_loc(name))
        if not self._study.is_built_in or "n" not in point or "replicate" not in point:
            source = f"; read {point['graph']} with read_graph" if "graph" in point else ""
            raise InputError(f"the study drew no graph{source}")
        return deepcopy(sample_at(point))  # the original is kept for the next point on that graph

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables as `load` reads them. No file is replaced.

        Parameters
        ----------
        folder
            Such as "results/NAME". Under results/, `sbmlimits clean` keeps the points behind them.

        Examples
        --------
        >>> sl.sweep({"analysis": "mdl_bounds", "groups": 2, "degree": 10}).save("results/bounds")
        """
        paths = {Path(folder, f"{name}.parquet"): table for name, table in self._stored.items()}
        for path, table in paths.items():
            if path.exists() and not _read(path).equals(table):
                raise InputError(f"{path} exists and holds other results; delete it, or choose another folder")
        for path, table in paths.items():
            if not path.exists():
                write_parquet(table, path)

    def __repr__(self) -> str:
        study = self._study
        axes = [
            f"{len(values):,} {name}{'s' * (name == 'replicate')}"
            for name, values in study.grid.items()
            if len(values) > 1
        ]
        filled = [name for name in self._results(self.table) if self.table[name].notna().any()]
        lines = [
            f"<Results of {study.analysis_name}: {study.size:,} point{'s' * (study.size > 1)}"
            + (f" ({' x '.join(axes)})" if axes else ""),
            f" columns: {', '.join(filled[:12])}{', ...' * (len(filled) > 12)}",
        ]
        if len(self.tables) > 1:
            lines.append(f" tables: {', '.join(self.tables)}")
        if "converged" in filled and (stuck := self.table["point"][self.table["converged"].eq(False)].nunique()):
            lines.append(f" {stuck:,} did not converge")
        return "\n".join(lines) + ">"


def load(folder: str | os.PathLike[str]) -> Results:
    """Open a study's published tables, of any format version. It needs neither the store nor the user's code.

    Parameters
    ----------
    folder
        Such as "results/NAME".

    Returns
    -------
    Results
        Its figure has the plot options with which the published one was drawn.

    Examples
    --------
    >>> sl.sweep({"analysis": "mdl_bounds", "groups": 10, "degree": 10}).save("results/ten")
    >>> sl.load("results/ten").table.c_ks.round(4).tolist()
    [0.3846]
    """
    folder = Path(folder).parent if Path(folder).name == "table.parquet" else Path(folder)
    study, tables = read_tables(folder)
    return Results(replace(study, plot=read_stamp(folder, FIGURE).get("plot", {})), tables)


def read_tables(folder: Path) -> tuple[Study, dict[str, pa.Table]]:
    """The published tables, and the study that they record."""
    if not (folder / "table.parquet").is_file():
        near = [str(path.parent) for place in (folder, folder.parent) for path in sorted(place.glob("*/table.parquet"))]
        raise InputError(f"{folder} holds no table.parquet" + (f"; {suggestion(folder, near)}" if near else ""))
    tables = {"table": _read(folder / "table.parquet")}
    made = tables["table"].schema.metadata[b"sbmlimits"]
    with located(folder):
        study = recorded_study(json.loads(made))
        if len(tables["table"]["point"].unique()) != study.size:
            raise InputError("table.parquet has been filtered since it was published; open it with pandas")
    for name in study.tables[1:]:
        if (path := folder / f"{name}.parquet").exists():
            tables[name] = _read(path)
            if tables[name].schema.metadata[b"sbmlimits"] != made:
                raise InputError(f"{path} is from another run than table.parquet; run the study again")
    return study, tables


def _read(path: Path) -> pa.Table:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({str(error).splitlines()[0]}); run its study again") from None
    if b"sbmlimits" not in (table.schema.metadata or {}):
        raise InputError(f"{path} was not written by sbmlimits")
    return table
