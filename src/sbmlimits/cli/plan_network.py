"""`sbmlimits plan EDGES --labels FILE`: how many labels the user's own network needs."""

import argparse
from bisect import bisect_left
from functools import cache

from sbmlimits.cli.common import Summary
from sbmlimits.cli.files import check_outputs, describe_outputs
from sbmlimits.cli.infer import describe_error, read_problem
from sbmlimits.errors import InputError
from sbmlimits.parameters import MODEL_PARAMETERS
lazy from sbmlimits.io.writing import write_table
lazy from sbmlimits.learning import Curve
lazy from sbmlimits.plotting.learning_curve import save_learning_curve


def run(options: argparse.Namespace) -> Summary:
    for name in ("model", *MODEL_PARAMETERS, "separation", "n"):
        if name != "directed" and getattr(options, name) is not None:
            raise InputError(
                f"--{name.replace('_', '-')} describes a model; give either a model or a network, not both"
            )
    if options.labels is None:
        raise InputError("a plan for a network needs --labels, the labels that you have so far")
    if options.out and options.out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out {options.out} must end with .csv or .parquet")
    check_outputs(options)

    problem, lines, values = read_problem(options)
    curve, target = Curve(problem), options.target_error
    row, verdict, most = cache(curve.row), curve.estimate.verdict, curve.most

    def needed(column: str) -> int | None:
        """To two significant digits, since no forecast is finer."""
        counts = sorted(
            {
                curve.given,
                most,
                *(k * 10**e for e in range(9) for k in range(10, 100) if curve.given < k * 10**e < most),
            }
        )
        first = bisect_left(counts, True, key=lambda count: row(count)[column] <= target)
        return counts[first] if first < len(counts) else None

    fewest, likely, surely = map(needed, ("low", "error", "high"))
    open_ended = most < curve.nodes - 1
    lines += describe_error(verdict, curve.nodes - curve.given)
    if likely == curve.given:
        lines.append(f"The labels that you have reach an error of {target:g}.")
    elif likely:
        lines.append(
            f"An error of {target:g} takes about {likely:,} labels in all ({likely / curve.nodes:.1%} of the nodes)."
        )
    else:
        end = row(most)
        lines.append(
            f"An error of {target:g} is not in sight: {most:,} labels would give {end['error']:.1%} "
            f"({end['low']:.1%} to {end['high']:.1%})." + " Past that, the data cannot tell." * open_ended
        )
    if fewest and surely != curve.given:
        start = "the labels that you have" if fewest == curve.given else f"{fewest:,} labels"
        upper = f"{surely:,}" if surely else f"over {most:,}" if open_ended else "never reaching it"
        lines.append(f"  Within the 90% interval: from {start} to {upper}.")
    method = "density evolution" if curve.by_theory else "extrapolated"
    lines.append(
        "  By density evolution, on the block model that passed its tests."
        if curve.by_theory
        else "  Measured on subsets of your labels and extrapolated, for further labels of the same quality."
    )
    if options.out or options.plot:
        table = curve.table(curve.usual_counts())
        if options.out:
            write_table(dict(table), options.out)
        if options.plot:
            save_learning_curve(options.plot, table, target)
        lines.append(describe_outputs(options, advice=""))
    answer = {"labels_needed": likely, "labels_interval": [fewest, surely], "most_labels": most, "method": method}
    now = {name: getattr(verdict, name) for name in ("expected_error", "error_interval", "guess_error", "informative")}
    return Summary("\n".join(lines), values | now | answer | {"best_error": row(most)["error"]})
