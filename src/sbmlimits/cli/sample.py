"""`sbmlimits sample`: a graph, noisy labels and the truth, as files that `infer` and `fit` read."""

import argparse
import json
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pyarrow as pa

from sbmlimits.atomic import replacing
from sbmlimits.cli.common import Summary, add_model_and_side, add_parameters
from sbmlimits.cli.files import check_output, counted, counted_edges, is_isolated, path, warn
from sbmlimits.errors import InputError
from sbmlimits.fingerprint import file_digest
from sbmlimits.parameters import MODEL_PARAMETERS
lazy from sbmlimits.graphs.sampling import sample
lazy from sbmlimits.io.writing import write_table
lazy from sbmlimits.models import build_model, build_side

TABLES = ("edges.csv", "labels.csv", "truth.csv")
FEATURES = "features.csv"
RECORD = "sample.json"  # how the tables were drawn; also what shows that they are not someone's own data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_side(parser, without=["side"])
    add_parameters(parser, ("n", "seed"), n=10_000, seed=0)
    parser.add_argument("--out", type=path, required=True, metavar="DIR", help=f"the folder for {', '.join(TABLES)}")


def _tables(settings: dict[str, Any]) -> tuple[str, ...]:
    return TABLES if settings.get("separation") is None else (*TABLES, FEATURES)


def _earlier_files(folder: Path) -> tuple[set[str], bool]:
    """What an earlier sample left, and whether that is sure: a stopped run, like release 0.1.0, records no digests."""
    try:
        record = dict(json.loads((folder / RECORD).read_bytes()))
        digests = dict(record.get("digests", {}))
    except OSError, ValueError, TypeError:
        return set(), True
    if not {"model", "n", "seed"} <= record.keys():
        return set(), True
    present = (name for name in _tables(record) if (folder / name).is_file())
    unchanged = (name for name in present if not digests or digests.get(name) == file_digest(folder / name))
    return {*unchanged, RECORD}, bool(digests)


def _write_record(folder: Path, record: dict[str, Any]) -> None:
    with replacing(folder / RECORD) as temporary:
        temporary.write_text(json.dumps(record) + "\n")


def run(options: argparse.Namespace) -> Summary:
    tables, (earlier, sure) = _tables(vars(options)), _earlier_files(options.out)
    for name in (*tables, RECORD):
        check_output("--out", options.out / name)
        if (options.out / name).exists() and name not in earlier:
            raise InputError(
                f"{options.out / name} is not from an earlier sample, or was changed; move it, or choose another --out"
            )

    model = build_model(vars(options))
    if model.degree is None:
        raise InputError("a graph needs --degree, its mean degree")
    side = build_side(vars(options), model.groups)
    drawn = sample(model, side, options.n, options.seed)
    graph, nodes = drawn.graph, np.arange(options.n)
    sources, targets = graph.edges()
    observed = drawn.observed.reshape(options.n, -1)
    symbols = np.full(options.n, model.groups) if options.alpha is None else observed[:, 0].astype(int)
    labelled = symbols < model.groups
    isolated = is_isolated(graph)
    listed = labelled | isolated  # an edge list has no place for isolated nodes

    given = {
        name: getattr(options, name)
        for name in ("model", *MODEL_PARAMETERS, "alpha", "epsilon", "separation", "n", "seed")
    }
    settings = {name: value for name, value in given.items() if value is not None}
    for old in (options.out / name for name in sorted(earlier - {RECORD})):
        if not sure:
            copy = old.rename(old.with_name(f"earlier-{file_digest(old)[:8]}-{old.name}"))
            warn(f"{RECORD} does not show whether {old} was changed, so it is kept as {copy.name}")
        elif old.name not in tables:  # those features belong to other classes
            old.unlink()
    _write_record(options.out, settings)
    labels = pa.array(symbols[listed], mask=~labelled[listed])
    write_table({"source": sources, "target": targets}, options.out / "edges.csv")
    write_table({"node": nodes[listed], "label": labels}, options.out / "labels.csv")
    write_table({"node": nodes, "label": drawn.truth}, options.out / "truth.csv")
    if FEATURES in tables:
        features = {f"x{s}": column for s, column in enumerate(observed.T[-model.groups :])}
        write_table({"node": nodes, **features}, options.out / FEATURES)
    _write_record(options.out, settings | {"digests": {name: file_digest(options.out / name) for name in tables}})

    found = {
        "nodes": options.n,
        "edges": graph.n_edges,
        "isolated_nodes": int(isolated.sum()),
        "labelled": int(labelled.sum()),
        "wrong_labels": int((symbols != drawn.truth)[labelled].sum()),
    }
    lines = [
        f"Drew {counted(options.n, 'node')} ({found['isolated_nodes']:,} isolated) in {model.groups:,} classes, and "
        f"{counted_edges(graph)}.",
        f"Revealed {counted(found['labelled'], 'label')}, {found['wrong_labels']:,} of them wrong."
        if options.alpha is not None
        else "Revealed no labels; --alpha and --epsilon would.",
        f"Wrote {', '.join(tables)} and {RECORD} in {options.out}."
        + (" Read the edges with --directed." if graph.directed else ""),
    ]
    return Summary("\n".join(lines), settings | found)
