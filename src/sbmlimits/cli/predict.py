"""sbmlimits predict"""

import argparse

from sbmlimits.cli.common import GAUSSIAN_CAVEAT, Summary, add_model_and_side, add_parameters
lazy from sbmlimits.models import build_model, build_side
lazy from sbmlimits.theory.evolution import density_evolution
lazy from sbmlimits.theory.phases import phase

_PHASES = {
    "easy": "belief propagation finds the classes, and no algorithm does better",
    "smooth": "there is no transition here, and no algorithm does better",
    "hard": "a far lower error is possible, but no fast algorithm is known to reach it",
    "impossible": "no algorithm does better, however slow",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_side(parser)
    add_parameters(parser, ["n", "iterations", "informed", "seed"], informed=False, seed=0)


def run(options: argparse.Namespace) -> Summary:
    model = build_model(vars(options))
    side = build_side(vars(options), model.groups)
    found = None if options.iterations is not None else phase(model, side, options.n, options.seed)
    if found is None or options.informed:
        result = density_evolution(model, side, options.iterations, options.informed, options.n, options.seed)
    else:
        result = found.bp
    regime = "in the limit of unbounded degree" if model.degree is None else f"at mean degree {model.degree:g}"
    ending = "converged" if result.converged else "not converged"
    spread = f" (standard error {result.standard_error:.1g})" if result.standard_error else ""
    lines = [
        f"Belief propagation{' from the truth' if options.informed else ''} on an infinite graph, {regime}:",
        f"  error             {result.error:.4g} of all nodes{spread if result.stable else ''}",
        *([] if result.error_per_member is None else [f"  error per member  {result.error_per_member:.4g}"]),
        f"  overlap           {result.overlap:.4g}",
        f"  information       {result.information:.4g} bits",
        f"  iterations        {result.iterations} ({ending})",
    ]
    if not result.stable:
        lines.append(
            "This fixed point is unstable. On a finite graph the algorithm leaves it and finds the classes up to a "
            f"swap, with error {result.error_broken:.4g}{spread}."
        )
    if found:
        lines.append(f"The phase is {found.name}: {_PHASES[found.name]}.")
        if found.name == "hard":
            lines.append(f"The best possible error is {found.best.error_reached:.4g}.")
    if model.degree is None:
        lines.append(GAUSSIAN_CAVEAT)
    verdict = {"phase": found and found.name, "best_error": found and found.best.error_reached}
    return Summary("\n".join(lines), result.values() | verdict)
