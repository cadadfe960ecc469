"""A study's figure, and the preview of its table that goes into the report."""

import html
from importlib import import_module
from pathlib import Path

import pandas as pd

from sbmlimits.atomic import replacing
from sbmlimits.plots.sheet import Sheet
from sbmlimits.plots.style import house_style, save
from sbmlimits.sweep.study import Study

_PREVIEW_ROWS = 200
_PAGE = """<!doctype html><meta charset="utf-8"><title>{name}</title>
<style>body{{font:14px sans-serif}} table{{border-collapse:collapse}} td,th{{padding:2px 8px;text-align:right}}
tr:nth-child(even){{background:#f2f2f2}}</style>
<h1>{name}</h1><p>{shown:,} of {rows:,} rows; table.parquet has them all.</p>{table}"""


def write_figure(study: Study, folder: Path) -> list[Path]:
    """Draw from the published tables alone, and return the files written."""
    paths = {name: folder / f"{name}.parquet" for name in study.analysis.tables}
    tables = {name: pd.read_parquet(path) for name, path in paths.items() if path.exists()}
    for table in tables.values():
        table.attrs = {}  # pandas would copy them at every operation
    figures, preview = [folder / "figure.png", folder / "figure.pdf"], folder / "table.html"
    with replacing(preview) as temporary:
        shown = tables["table"].head(_PREVIEW_ROWS).drop(columns="point").dropna(axis="columns", how="all")
        markup = shown.to_html(index=False, border=0, na_rep="", float_format="{:.6g}".format)
        page = _PAGE.format(name=html.escape(study.name), shown=len(shown), rows=len(tables["table"]), table=markup)
        temporary.write_text(page, encoding="utf-8")
    with house_style():
        figure = import_module(f"sbmlimits.plots.{study.analysis_name}").draw(Sheet(tables, study.grid, study.plot))
        for path in figures:
            save(figure, path)
            figure.set_layout_engine("none")  # the second format keeps the first one's layout
    return [*figures, preview]
