"""What the commands that read and write networks share: their options, their checks and their account of the input."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from sbmlimits.cli.common import add_parameters
from sbmlimits.errors import InputError, located
from sbmlimits.parameters import LABELS_OPTIONS, NETWORK_OPTIONS, reading_options
lazy from sbmlimits.graphs.graph import Graph
lazy from sbmlimits.io.joining import join_labels, look_alikes
lazy from sbmlimits.io.labels import read_labels
lazy from sbmlimits.io.reading import read_graph
lazy from sbmlimits.io.spreadsheet import MISSING
lazy from sbmlimits.io.writing import NETWORK_ENDINGS, set_aside, write_graph, write_table

_TABLES = (".csv", ".parquet")
_ENDINGS = {"out": (*_TABLES, ".graphml", ".gexf"), "suspects": _TABLES, "plot": (".png", ".pdf", ".svg")}


def path(text: str) -> Path:
    """A path from the command line, where a shell leaves the ~ of --out=~/x alone."""
    return Path(text).expanduser()


def add_network_options(parser: argparse.ArgumentParser, written: str, optional: bool = False) -> None:
    """The network to read, and where the answer goes. `written` describes the columns of the answer."""
    parser.add_argument(
        "edges",
        type=path,
        nargs="?" if optional else None,
        metavar="EDGES",
        help="an edge list, a matrix, or a file in any --format",
    )
    parser.add_argument(
        "--out",
        type=path,
        metavar="FILE",
        help=f"a {'.csv or .parquet' if optional else '.csv, .parquet, .graphml or .gexf'} file for: {written}",
    )
    parser.add_argument("--plot", type=path, metavar="FILE", help="a .png, .pdf or .svg file for a picture")
    add_parameters(parser.add_argument_group("reading the network (by default, as the file shows)"), NETWORK_OPTIONS)


def read_network(options: argparse.Namespace) -> Graph:
    """The graph that the options describe."""
    graph = read_graph(options.edges, **reading_options(vars(options), NETWORK_OPTIONS))
    if options.directed and not graph.directed:
        warn(f"{options.edges} states that it is undirected, so --directed has no effect")
    return graph


def add_labels_options(parser: argparse.ArgumentParser, purpose: str, required: bool) -> None:
    """The table of nodes and classes that `read_classes` reads."""
    group = parser.add_argument_group("reading the labels (by default, as the file shows)")
    group.add_argument("--labels", type=path, required=required, metavar="FILE", help=purpose)
    add_parameters(group, LABELS_OPTIONS)


def read_classes(options: argparse.Namespace, graph: Graph, classes_matter: bool = True) -> tuple[Graph, pd.Series]:
    """The graph with every node of the labels file, and each node's label or NaN, with `attrs["notes"]`."""
    keywords: dict[str, Any] = ({} if classes_matter else {"unlabelled": ""}) | reading_options(
        vars(options), LABELS_OPTIONS
    )
    listed = read_labels(options.labels, graph, keep_empty=True, **keywords)
    with located(options.labels):
        joined, labels = join_labels(graph, listed, classes_matter)
    if (strangers := labels.iloc[graph.n_nodes :].count()) > labels.count() / 2:
        warn(f"{strangers:,} of the {labels.count():,} labelled nodes are not in the network; do the ids agree?")
    return joined, labels


def write_answer(options: argparse.Namespace, graph: Graph, columns: dict[str, Any], series: str) -> None:
    """A table with a row for each node, or the network with the columns as node attributes.

    `series` matches the columns whose number varies, of which an earlier answer in the network may have more.
    """
    if options.out.suffix.lower() in NETWORK_ENDINGS:  # where `label` is a node's name
        named = {"class" if name == "label" else name: values for name, values in columns.items()}
        if {next(iter(named)), "confidence"} <= graph.attributes.keys():  # every answer of this kind has both
            graph = graph.changed(attributes=set_aside(graph.attributes, series))
        write_graph(graph, options.out, named)
    else:
        write_table({"node": graph.nodes} | columns, options.out)


def warn(message: str) -> None:
    print(f"sbmlimits: warning: {message}", file=sys.stderr)


def _outputs(options: argparse.Namespace) -> dict[str, Path]:
    return {name: target for name in _ENDINGS if (target := getattr(options, name, None)) is not None}


def check_outputs(options: argparse.Namespace) -> None:
    """Refuse, before any work, an output that cannot be written, or that would replace an input or another output."""
    inputs = list(filter(None, (options.edges, options.labels, getattr(options, "features", None))))
    taken = set()
    for name, target in _outputs(options).items():
        check_output(f"--{name}", target, inputs)
        *others, last = _ENDINGS[name]
        if target.suffix.lower() not in _ENDINGS[name]:
            raise InputError(f"--{name} {target} must end with {', '.join(others)} or {last}")
        if os.path.realpath(target) in taken:
            raise InputError(f"--{name} {target} is already the name of another output")
        taken.add(os.path.realpath(target))


def check_output(option: str, target: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a file that cannot be written, or that is one of `inputs` under any name."""
    real = Path(os.path.realpath(target))
    for source in inputs:
        if real.exists() and source.exists() and real.samefile(source):
            raise InputError(f"{option} {target} would overwrite the input {source}; choose another name")
    if real.exists() and not real.is_file():
        raise InputError(f"{option} {target} is {'a folder' if real.is_dir() else 'a device or pipe'}, not a file")
    folder = next(parent for parent in Path(os.path.realpath(target.parent), target.name).parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"{option} {target} cannot be written, as {folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK) or (real.exists() and not os.access(real, os.W_OK)):
        raise InputError(f"{option} {target} cannot be written: permission denied")


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in '1 edge' and '1,200 edges'."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def counted_edges(graph: Graph) -> str:
    return counted(graph.n_edges, "directed edge" if graph.directed else "undirected edge")


def is_isolated(graph: Graph) -> np.ndarray:
    isolated = graph.degrees == 0
    isolated[graph.indices] = False
    return isolated


def describe_network(source: Path, graph: Graph) -> tuple[list[str], dict[str, Any]]:
    """What was read, as lines for a person and as values for --json."""
    isolated, cleaning = int(is_isolated(graph).sum()), graph.cleaning
    sides = None if graph.sides is None else np.bincount(graph.sides, minlength=2).tolist()
    nodes = counted(graph.n_nodes, "node") + (f" ({isolated:,} isolated)" if isolated else "")
    nodes += f" on two sides of {sides[0]:,} and {sides[1]:,}" if sides else ""
    lines = [f"Read {source}: {nodes}, {counted_edges(graph)}."]
    notes = [*cleaning.notes, *describe_look_alikes(graph.nodes, "nodes")]
    if cleaning.repeated_edges:
        both = "" if graph.directed else " (an edge listed both ways counts as one)"
        lines.append(f"  Merged {counted(cleaning.repeated_edges, 'repeated edge')}{both}.")
    if cleaning.self_loops:
        lines.append(f"  Dropped {counted(cleaning.self_loops, 'self-loop')}.")
    if cleaning.zero_weights:
        lines.append(f"  Dropped {counted(cleaning.zero_weights, 'row')} of weight 0, which is no edge.")
    values = {"nodes": graph.n_nodes, "edges": graph.n_edges, "directed": graph.directed, "isolated_nodes": isolated}
    return [*lines, *(f"  {note}" for note in notes)], values | vars(cleaning) | {"sides": sides, "notes": notes}


def describe_look_alikes(names: pd.Index, noun: str) -> list[str]:
    """Notes on names that may be slips of typing or of export, if there are any."""
    alike = look_alikes(names)
    notes = [f"Names are compared as text, so {alike[0]!r} and {alike[1]!r} are different {noun}."] if alike else []
    gaps = names[names.str.lower().isin([*MISSING, "unknown", "?", "-"])]
    return notes + [f"{name!r} is read as one of the {noun}; for none, leave the cell empty." for name in gaps]


def describe_outputs(
    options: argparse.Namespace, advice: str = "To keep the answer for each node, add --out FILE.csv."
) -> str:
    written = ", ".join(map(str, _outputs(options).values()))
    advice = "" if options.out else advice
    return f"Wrote {written}. {advice}".strip() if written else advice
