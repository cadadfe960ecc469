"""How well can the communities of a network be recovered, and where does recovery become impossible?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that the command line and the workflow start without the numerical stack.
_HOMES = {
    "InputError": "errors",
    "Bipartite": "models",
    "BlockModel": "models",
    "Hidden": "models",
    "Planted": "models",
    "Symmetric": "models",
    "SideInfo": "side",
    "Graph": "graphs.graph",
    "sample": "graphs.sampling",
    "read_graph": "graphs.reading",
    "read_labels": "graphs.labels",
    "density_evolution": "theory.evolution",
    "fixed_points": "theory.gaussian",
    "j": "theory.gaussian",
    "j_inverse": "theory.gaussian",
    "fit_j": "theory.j_fit",
    "exit_chart": "theory.exit_chart",
    "thresholds": "theory.transition",
    "alpha_bp": "theory.transition",
    "plan": "theory.planner",
    "c_mdl": "theory.mdl_bounds",
    "c_ks": "theory.mdl_bounds",
    "b_max": "theory.mdl_bounds",
    "detectability": "theory.mdl_bounds",
    "belief_propagation": "inference.propagation",
    "infer": "inference.labelling",
    "description_length": "inference.mdl.length",
    "entropy": "inference.mdl.length",
    "block_edge_counts": "inference.mdl.length",
    "block_marginals": "inference.mdl.marginals",
    "fit_blocks": "inference.mdl.fit",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sbmlimits' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"sbmlimits.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
