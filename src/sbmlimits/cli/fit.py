"""`sbmlimits fit`: the groups of a network file, at every scale."""

import argparse

lazy import numpy as np

from sbmlimits.cli.common import Summary, add_parameters
from sbmlimits.cli.files import (
    add_labels_options,
    add_network_options,
    check_outputs,
    counted,
    describe_network,
    describe_outputs,
    read_classes,
    read_network,
    write_answer,
)
from sbmlimits.parameters import SEARCH_DEFAULTS
lazy from sbmlimits.graphs.graph import Graph
lazy from sbmlimits.inference.blocks.fit import SURE, BlockFit, fit_blocks
lazy from sbmlimits.plotting.hierarchy import save_fit

_SETTINGS = ("degree_corrected", "criterion", "nested", "weights_as", "effort", "method", "seed")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, "node, block, confidence and a column for each higher level")
    add_parameters(
        parser.add_argument_group("the search"),
        ("groups_fixed", *_SETTINGS),
        criterion="auto",
        **SEARCH_DEFAULTS,
        seed=0,
    )
    add_labels_options(
        parser, "a table whose nodes are added, isolated ones too; its classes are not used", required=False
    )


def run(options: argparse.Namespace) -> Summary:
    check_outputs(options)

    graph = read_network(options)
    if options.labels is not None:
        graph, labels = read_classes(options, graph, classes_matter=False)
        graph = graph.noting([f"In {options.labels}: {note}" for note in labels.attrs["notes"]])
    lines, values = describe_network(options.edges, graph)
    settings = {name: getattr(options, name) for name in _SETTINGS}
    fit = fit_blocks(graph, groups=options.groups_fixed, **settings)
    if options.out:
        columns = {name: column.to_numpy() for name, column in fit.memberships().items()}
        columns = {"block": fit.blocks, "confidence": fit.confidence.round(4)} | columns
        write_answer(options, graph, columns, r"level_\d+")
    if options.plot:
        save_fit(options.plot, graph, fit.levels, fit.by_groups, fit.weights_as not in ("none", "unrelated"))

    sizes, counts = np.bincount(fit.blocks), [int(level.max()) + 1 for level in fit.levels]
    criterion = "microcanonical" if options.criterion == "auto" else options.criterion
    model = f"{criterion}, {'degree-corrected' if options.degree_corrected else 'no degree correction'}"
    spread = f"{sizes.min():,} to {sizes.max():,} nodes" if sizes.min() < sizes.max() else counted(sizes[0], "node")
    lines.append(f"{'Fitted' if options.groups_fixed else 'Found'} {counted(fit.groups, 'block')} of {spread}.")
    if len(counts) > 1:
        lines.append(f"  They nest in {', then '.join(f'{count:,}' for count in counts[1:])} larger groups.")
    lines.append(f"  Description length: {fit.description_length:,.1f} nats ({'nested, ' * (len(counts) > 1)}{model}).")
    lines += _describe_weights(fit, graph)
    if options.out:
        lines.append(f"  {(fit.confidence > SURE).mean():.0%} of the nodes have a confidence above {SURE}.")
    lines += [_describe_limit(fit, graph), describe_outputs(options)]
    values |= settings | {
        "criterion": criterion,
        "nested": len(counts) > 1,
        "weights_as": fit.weights_as,
        "groups": fit.groups,
        "groups_found": fit.groups,
        "groups_by_level": counts,
        "found_by": fit.found_by,
        "evidence": fit.evidence,
        "description_length": fit.description_length,
        "sigma_b": fit.sigma_b,
        "sizes": sizes,
        "by_groups": fit.by_groups.to_dict("records"),
    }
    return Summary("\n".join(lines), values)


def _describe_weights(fit: BlockFit, graph: Graph) -> list[str]:
    if graph.weights is None:
        return []
    sentences = {
        "none": "Weights are not modelled: every edge counts once.",
        "unrelated": "The weights say nothing about the blocks, so these come from the edges alone.",
        "multiplicity": "Weights count as repeated edges.",
        "ranks": "The weights help to tell the blocks apart; they are modelled by their ranks.",
    }
    return [
        "  " + sentences.get(fit.weights_as, f"The weights are modelled as {fit.weights_as} between each two blocks.")
    ]


def _describe_limit(fit: BlockFit, graph: Graph) -> str:
    """How the blocks were found. By description length, they are detectable if they beat one block, or one a side."""
    halves = fit.partitions.get(2)
    by_sides = graph.sides is not None and halves is not None and len(set(zip(halves, graph.sides, strict=True))) == 2
    fewest = 2 if by_sides and fit.groups > 1 else 1
    if fit.found_by == "belief propagation":
        return (
            f"Found by belief propagation, with {fit.evidence:,.1f} nats of evidence over no groups: the classes are "
            "faint, and the shortest description misses them or places their nodes less well."
        )
    if fit.found_by == "degrees alone" or (fit.found_by == "degrees given" and fit.groups == fewest):
        return "No groups: the partitions that shorten the description only sort the nodes by their degree."
    if fit.found_by == "degrees given":
        return "A shorter description cuts these groups into layers, which only sort the nodes by their degree."
    if fit.found_by == "pairs counted once":
        return (
            "Each pair of mutual edges counts once here. They are more than blocks explain, and counted twice they "
            "would pay for blocks that are only chance."
        )
    if fit.groups == fewest == 2:
        return "The blocks are the two sides, and no more."
    costs = fit.by_groups.set_index("groups")["sigma_b"]
    costs, baseline = (costs - costs[fewest]).loc[fewest + 1 :], ("a single block", "the two sides")[fewest - 1]
    if fit.groups > fewest:
        if (cost := costs[fit.groups]) >= 0:
            return f"Below the detectability limit: these blocks cost {cost:,.1f} nats more than {baseline}."
        return (
            f"Above the detectability limit: the blocks save {-cost:,.1f} nats over {baseline}, "
            f"{-cost / max(graph.n_edges, 1):.2g} per edge (the limit is 0)."
        )
    if costs.empty:
        return "No other number of blocks was tried, so this says nothing about the detectability limit."
    return (
        "Below the detectability limit: no partition found describes the network better than a single block. "
        f"The nearest, with {costs.idxmin():,} blocks, costs {costs.min():,.1f} nats more."
    )
