"""sbmlimits plan"""

import argparse
from dataclasses import asdict

from sbmlimits.cli import plan_network
from sbmlimits.cli.common import GAUSSIAN_CAVEAT, Summary, add_model_and_side, add_parameters
from sbmlimits.cli.files import add_network_options
from sbmlimits.cli.infer import add_evidence_options
from sbmlimits.errors import InputError
lazy from sbmlimits.models import build_model, features_of
lazy from sbmlimits.theory.planner import plan

_MEASURES = {
    "error": "The error is the share of all nodes, labelled ones included, that end in the wrong class.",
    "error_per_member": "The error is per member: wrongly placed nodes, divided by the size of the community.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_network_options(parser, "the learning curve", optional=True)
    add_evidence_options(parser, required=False)
    add_model_and_side(parser, without=("alpha", "epsilon", "side", "directed"), required=False)
    add_parameters(parser, ["n", "alpha", "target_error"], required=["target_error"])


def run(options: argparse.Namespace) -> Summary:
    if options.edges is not None:
        return plan_network.run(options)
    if options.model is None or options.alpha is None:
        raise InputError("give a network as EDGES --labels FILE, or describe one with --model and --alpha")
    for name in (name for name in ("labels", "features", "shares", "out", "plot") if getattr(options, name)):
        raise InputError(f"--{name} goes with a network file, not with --model")

    model = build_model(vars(options))
    features = features_of(options.separation, model.groups)
    result = plan(model, options.alpha, options.target_error, features, options.n)
    target = f"an error of {options.target_error:g}"
    if result.epsilon_needed is None:
        lines = [f"With label noise {options.alpha:g}, {target} is out of reach."]
    elif result.epsilon_needed == 0:
        graph = "The graph with the features" if features else "The graph alone"
        lines = [f"{graph} reaches {target}: it gives {result.error_reached:.4g} with no labels (epsilon 0)."]
        if result.up_to_swap:
            lines.append("That is up to a swap: a few labels are needed only to name the classes.")
    else:
        lines = [f"Label {result.epsilon_needed:.2%} of the nodes (epsilon {result.epsilon_needed:g}) for {target}."]
    lines += [f"The best error, with every node labelled, is {result.best_error:.4g}.", _MEASURES[result.error_measure]]
    if model.degree is None:
        lines.append(GAUSSIAN_CAVEAT)
    if not result.converged:
        lines.append("Density evolution did not converge at every step of the search, so the share may be too high.")
    return Summary("\n".join(lines), asdict(result))
