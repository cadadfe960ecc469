"""What a study shows in Snakemake's report: its figure, a preview of its table, and a caption."""

import html
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from sbmlimits.sweeps.published import FIGURE, PDF, PNG, PREVIEW, Published
lazy from sbmlimits.plotting.style import save
lazy from sbmlimits.sweeps.results import Results, read_tables

_PREVIEW_ROWS = 200
_PAGE = """<!doctype html><meta charset="utf-8"><title>{name}</title>
<style>body{{font:14px sans-serif}} table{{border-collapse:collapse}} td,th{{padding:2px 8px;text-align:right}}
tr:nth-child(even){{background:#f2f2f2}}</style>
<h1>{name}</h1><p>{shown:,} of {rows:,} rows; table.parquet has them all.</p>{table}"""


def write_figure(published: Published, paths: dict[str, Path]) -> None:
    """Draw from the published tables."""
    recorded, tables = read_tables(published.folder)
    results = Results(replace(recorded, plot=published.study.plot), tables)
    shown = results.table.head(_PREVIEW_ROWS).drop(columns="point").dropna(axis="columns", how="all")
    markup = shown.to_html(index=False, border=0, na_rep="", float_format="{:.6g}".format)
    page = _PAGE.format(name=html.escape(recorded.name), shown=len(shown), rows=len(results.table), table=markup)
    paths[PREVIEW].write_text(page, encoding="utf-8")
    figure = results.draw(None, {}, None)
    for name in (PNG, PDF):
        save(figure, paths[name])
        figure.set_layout_engine("none")  # the second format keeps the first one's layout


class Caption:
    """One line of HTML, made only when the report is. The report pastes it into a script, so all text is escaped."""

    def __init__(self, published: Published) -> None:
        self._published = published

    def __str__(self) -> str:
        study = self._published.study
        shown: dict[str, Any] = {
            key: values if len(values) <= 6 else [values[0], "...", values[-1]] for key, values in study.grid.items()
        }
        shown = {key: values[0] if len(values) == 1 else values for key, values in shown.items()}
        entry = yaml.safe_dump(shown | study.plot, default_flow_style=None, sort_keys=False, width=70)
        warning = "" if self._published.is_current(FIGURE) else "<b>Out of date: run the workflow again.</b> "
        return f"<p>{warning}{study.analysis.caption}</p><pre>{'<br>'.join(html.escape(entry).splitlines())}</pre>"
