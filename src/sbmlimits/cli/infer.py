"""`sbmlimits infer`: every node's class, from a network file and a few noisy labels."""

import argparse
import re
from typing import Any

lazy import pandas as pd

from sbmlimits.cli.common import Summary, add_parameters
from sbmlimits.cli.files import (
    add_labels_options,
    add_network_options,
    check_outputs,
    counted,
    describe_look_alikes,
    describe_network,
    describe_outputs,
    path,
    read_classes,
    read_network,
    write_answer,
)
from sbmlimits.errors import InputError
from sbmlimits.parameters import FEATURES_OPTIONS, reading_options
lazy from sbmlimits.graphs.graph import Graph
lazy from sbmlimits.inference.labelling._verdict import Verdict
lazy from sbmlimits.inference.labelling.infer import Labelling, Problem, described
lazy from sbmlimits.io.features import read_features
lazy from sbmlimits.io.joining import match
lazy from sbmlimits.io.writing import write_table
lazy from sbmlimits.plotting.network import save_labelling

LISTED_CLASSES, LISTED_SUSPECTS, JSON_SUSPECTS = 8, 3, 20
_SCALARS = (
    *("expected_error", "error_interval", "guess_error", "informative", "alpha"),
    *("converged", "iterations", "signal_to_noise", "degree_corrected", "pooled"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, "node, label, confidence, and p_CLASS for each class")
    add_evidence_options(parser, required=True)
    parser.add_argument(
        "--suspects", type=path, metavar="FILE", help="a .csv or .parquet file for the given labels, worst first"
    )
    add_parameters(parser, ["alpha"])


def add_evidence_options(parser: argparse.ArgumentParser, required: bool) -> None:
    """With the network and --alpha, what `read_problem` reads."""
    add_labels_options(parser, "a table of nodes and their classes, some of which may be wrong", required)
    group = parser.add_argument_group("reading node features (by default, as the file shows)")
    group.add_argument("--features", type=path, metavar="FILE", help="a table with a row for each node, or a matrix")
    add_parameters(group, FEATURES_OPTIONS)
    parser.add_argument("--shares", nargs="+", metavar="CLASS=SHARE", help="each class's share of all nodes, if known")
    add_parameters(parser, ["seed"], seed=0)


def read_problem(options: argparse.Namespace) -> tuple[Problem, list[str], dict[str, Any]]:
    """The inputs, and what was read: as lines for a person, and as values for --json."""
    graph, labels = read_classes(options, read_network(options))
    if not labels.count():
        raise InputError(f"{options.labels}: it holds no labels; to find groups without labels, use sbmlimits fit")
    features, features_notes = (None, []) if options.features is None else _read_features(options, graph)
    shares = options.shares and dict(pair.rpartition("=")[::2] for pair in options.shares)
    if labels.nunique() == 1:
        raise InputError(f"{options.labels}: every label is {labels.dropna().iloc[0]!r}; it takes at least two classes")
    problem = Problem(graph, labels, features, options.alpha, shares, options.seed)
    lines, values = describe_network(options.edges, graph)
    notes = [*labels.attrs["notes"], *describe_look_alikes(problem.classes, "classes")]
    lines.append(f"Read {options.labels}: {counted(int(labels.count()), 'label')} in {len(problem.classes):,} classes.")
    lines += [f"  {note}" for note in notes]
    values |= {"labelled": int(labels.count()), "labels_notes": notes, "seed": options.seed}
    if features is not None:
        lines.append(
            f"Read {options.features}: {counted(features.shape[1], 'feature')} of {counted(features.shape[0], 'node')}."
        )
        lines += [f"  {note}" for note in features_notes]
        values |= {"nodes_with_features": features.shape[0], "features_notes": features_notes}
    return problem, lines, values


def _read_features(options: argparse.Namespace, graph: Graph) -> tuple[Any, list[str]]:
    """The rows that belong to the graph's nodes, and what was passed over."""
    features = read_features(options.features, graph, **reading_options(vars(options), FEATURES_OPTIONS))
    if not isinstance(features, pd.DataFrame):
        return features, []
    found = match(graph, features.index)[0] >= 0
    return features if found.all() else features[found], features.attrs["notes"]


def describe_error(found: Labelling | Verdict, unlabelled: int) -> list[str]:
    over = f"the {counted(unlabelled, 'unlabelled node')}" if unlabelled else "all nodes, without their own labels"
    low, high = found.error_interval
    return [
        f"Expected error: {found.expected_error:.1%} of {over} (90% interval: {low:.1%} to {high:.1%}).",
        f"  Always naming the commonest class errs on {found.guess_error:.1%}."
        + " The answer is no better than guessing, as far as the labels show." * (not found.informative),
    ]


def run(options: argparse.Namespace) -> Summary:
    check_outputs(options)

    problem, lines, values = read_problem(options)
    graph, found = problem.graph, described(problem, problem.estimator.estimate(problem.labels, problem.known))
    # Sorted by length first, whole numbers are in their natural order.
    classes = found.posterior.columns
    classes = classes[classes.str.len().argsort(kind="stable")] if classes.str.isdecimal().all() else classes
    beliefs = found.posterior[classes].to_numpy()
    best, confidence = beliefs.argmax(axis=1), beliefs.max(axis=1)
    doubted = found.suspects[found.suspects["probability_wrong"] > 0.5]

    if options.out:
        # The prefix keeps a class called "label" or "=1+1" from being taken for anything else.
        columns = {f"p_{name}": beliefs[:, index] for index, name in enumerate(classes)}
        earlier = "|".join(re.escape(f"p_{name}") for name in set(graph.attributes.get("class", ())))
        write_answer(options, graph, {"label": classes[best], "confidence": confidence} | columns, earlier)
    if options.suspects:
        write_table(dict(found.suspects), options.suspects)
    if options.plot:
        ringed = graph.nodes.get_indexer(doubted["node"])
        save_labelling(options.plot, graph.undirected(), best, list(classes), confidence, ringed)

    lines += [
        *describe_error(found, graph.n_nodes - len(problem.labels)),
        *_describe_answer(found, doubted, options.alpha is not None),
        describe_outputs(options),
    ]
    values |= {name: getattr(found, name) for name in _SCALARS} | {
        "classes": list(classes),
        "sizes": found.sizes[classes].to_numpy(),
        "affinity": found.affinity.loc[classes, classes].to_numpy(),
        "sources": found.sources.to_dict(),
        "probably_wrong": len(doubted),
        "suspects": found.suspects.head(JSON_SUSPECTS).to_dict("records"),
    }
    return Summary("\n".join(lines), values)


def _describe_answer(found: Labelling, doubted: pd.DataFrame, alpha_given: bool) -> list[str]:
    sizes = found.sizes.sort_values(ascending=False, kind="stable")
    shares = [f"{name!r} {share:.1%}" for name, share in sizes.head(LISTED_CLASSES).items()]
    shares += [f"and {len(sizes) - LISTED_CLASSES:,} more"] * (len(sizes) > LISTED_CLASSES)
    lines = [
        f"  Class sizes: {', '.join(shares)}.",
        "  Label noise: the data cannot determine alpha, the share of given labels that are wrong. If you know it, "
        "--alpha narrows the interval."
        if found.alpha is None
        else f"  Label noise: taken to be {found.alpha:.1%}, from --alpha."
        if alpha_given
        else f"  Label noise: about {found.alpha:.1%} of the given labels are wrong (alpha).",
        *[f"  Probably wrong: {counted(len(doubted), 'given label')}, led by"] * (len(doubted) > 0),
        *(
            f"    node {row.node!r}: given {row.given!r}, likelier {row.label!r}, P(wrong) {row.probability_wrong:.4f}"
            for row in doubted.head(LISTED_SUSPECTS).itertuples()
        ),
    ]
    if found.pooled:
        sources = ", ".join(f"{name} {share:.0%}" for name, share in found.sources.head(4).items())
        return [*lines, f"A block model alone fitted poorly, so several views were pooled, led by: {sources}."]
    lines.append(
        f"A block model passed its tests. Converged after {counted(found.iterations, 'iteration')}."
        if found.converged
        else f"Did NOT converge in {counted(found.iterations, 'iteration')}: treat the learnt block model as rough."
    )
    return lines if found.signal_to_noise is None else [*lines, _describe_limit(found.signal_to_noise)]


def _describe_limit(signal_to_noise: float) -> str:
    ratio = f"the signal-to-noise ratio is {signal_to_noise:.3g}, and the limit (Kesten-Stigum) is 1"
    if signal_to_noise > 1:
        return f"Above the detectability limit: {ratio}."
    return f"Below the detectability limit: {ratio}. Without the labels, only degrees could tell the classes apart."
