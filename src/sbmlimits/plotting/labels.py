"""What parameters and results are called in figures."""

from pathlib import Path
from typing import Any

from sbmlimits.parameters import LABELS_OPTIONS, NETWORK_OPTIONS
from sbmlimits.plotting.style import literal

# The symbol, and the words that go before it on an axis.
_NAMES = {
    "mu": (r"$\mu$", "signal"),
    "lambda": (r"$\lambda$", "signal"),
    "snr": ("$r$", "Kesten-Stigum ratio"),
    "separation": ("$s$", "feature separation"),
    "fraction": ("$K/n$", "community size"),
    "groups": ("$B$", "groups"),
    "groups_fixed": ("$B$", "blocks fitted"),
    "groups_tried": ("$B$", "blocks fitted"),
    "c": ("$c$", "share of edges inside groups"),
    "degree": (r"$\langle k\rangle$", "mean degree"),
    "degree_exponent": (r"$\gamma$", "degree exponent"),
    "alpha": (r"$\alpha$", "label noise"),
    "epsilon": (r"$\epsilon$", "share labelled"),
    "n": ("$n$", "nodes"),
    "distance": (r"$\lambda-\lambda_\mathrm{BP}$", "distance above the threshold"),
    "variance": ("$v$", "variance"),
    "information": ("(bits)", "information"),
    "epsilon_needed": (r"$\epsilon$", "share of nodes to label"),
    "lambda_bp": (r"$\lambda_\mathrm{BP}$", "threshold"),
    "lambda_it": (r"$\lambda_\mathrm{IT}$", "threshold"),
    "lambda_dynamic": (r"$\lambda_\mathrm{dyn}$", "threshold"),
    "alpha_bp": (r"$\alpha_\mathrm{BP}$", "threshold"),
    "c_mdl": (r"$c_\mathrm{MDL}$", ""),
    "c_ks": (r"$c_\mathrm{KS}$", ""),
    "c_gap": (r"$c_\mathrm{MDL}-c_\mathrm{KS}$", ""),
    "b_max": (r"$B_\mathrm{max}$", "most detectable blocks"),
    "sigma_b": (r"$\Sigma_b$ (nats)", ""),
    "sigma_b_per_edge": (r"$\Sigma_b/E$ (nats)", ""),
    "nmi": ("NMI", ""),
}
_ALGORITHMS = {"bp": "belief propagation", "bethe_hessian": "Bethe Hessian", "label_spreading": "label spreading"}
_CRITERIA = {"auto": "default fit", "microcanonical": "microcanonical", "peixoto2013": "peixoto2013"}
_USUAL = {
    "field": True,
    "use_fit": False,
    "informed": False,
    "directed": False,
    "degree_corrected": False,
    "method": "default",
    "effort": 1,
}
_UNSHOWN = ("replicate", "along", "truth", "compare_bp", *NETWORK_OPTIONS[1:], *LABELS_OPTIONS)
_FLAGS = {
    "field": ("as in the paper", "with the non-edge field"),
    "informed": ("uninformed start", "informed start"),
    "use_fit": ("exact $J$", "fitted $J$"),
    "degree_corrected": ("traditional", "degree-corrected"),
    "directed": ("undirected", "directed"),
    "nested": ("flat", "nested"),
    "compare_bp": ("without BP", "with BP"),
}


def symbol(name: str) -> str:
    return (
        _NAMES[name][0]
        if name in _NAMES
        else f"${name}$"
        if len(name) == 1 and name.isascii() and name.isalpha()
        else literal(name.replace("_", " "))
    )


def axis_label(name: str, models: tuple[Any, ...] = ()) -> str:
    if name == "c" and "bipartite" in models:
        return f"share of edges {'between partner groups' if len(models) == 1 else 'where planted'} $c$"
    return f"{_NAMES[name][1]} {symbol(name)}".strip() if name in _NAMES else symbol(name)


def value_label(name: str, values: tuple[Any, ...], index: int) -> str:
    """One of a parameter's values, with the fewest digits that tell it from the others."""
    value = values[index]
    if value is None and name == "degree_corrected":
        return "degree-corrected for heavy tails"
    if value is None:
        return r"$\infty$" if name in ("degree", "iterations") else "none"
    if isinstance(value, bool):
        return _FLAGS[name][value] if name in _FLAGS else str(value).lower()
    if isinstance(value, str):
        short = [_short_name(name, str(other)) for other in values]
        return literal(short[index] if len(set(short)) == len(short) else value)
    if isinstance(value, tuple):
        brief = len(value) <= 4 and all(isinstance(entry, int | float) for entry in value)
        return f"({', '.join(f'{share:.3g}' for share in value)})" if brief else f"no. {index + 1}"
    if isinstance(value, int) and len(str(value).rstrip("0")) > 2:
        return f"{value:,}" if value > 9999 else str(value)
    numbers = [other for other in values[max(index - 1, 0) : index + 2] if isinstance(other, int | float)]
    digits = next((d for d in range(4, 17) if len({f"{other:.{d}g}" for other in numbers}) == len(numbers)), 17)
    mantissa, _, exponent = f"{value:.{digits}g}".partition("e")
    factor = "" if mantissa == "1" else rf"{mantissa}\times"
    return f"${factor}10^{{{int(exponent)}}}$" if exponent else mantissa


def _short_name(name: str, value: str) -> str:
    if name == "algorithm":
        return _ALGORITHMS.get(value, value.rpartition(":")[2])
    if name == "criterion":
        return _CRITERIA[value]
    return Path(value).stem if name == "graph" else value.removeprefix("=")


def fixed_settings(grid: dict[str, tuple[Any, ...]]) -> list[str]:
    """The parameters that have one value, unless that goes without saying or is too long to say."""
    fixed = {name: values[0] for name, values in grid.items() if len(values) == 1 and name not in _UNSHOWN}
    return [
        setting(name, (value,), 0)
        for name, value in fixed.items()
        if not isinstance(value, tuple) and _USUAL.get(name, ()) != value and len(str(value)) < 80
    ]


def setting(name: str, values: tuple[Any, ...], index: int) -> str:
    """A parameter with one of its values, as in a legend."""
    shown = value_label(name, values, index)
    if name == "model":
        return f"{shown} model"
    if shown.startswith("no. "):
        return f"{name} {shown}"
    return shown if name in (*_FLAGS, "graph", "criterion", "algorithm") else f"{symbol(name)} = {shown}"
