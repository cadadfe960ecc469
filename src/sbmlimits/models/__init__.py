"""Block models and side information: the vocabulary that theory, sampling and inference share."""

from sbmlimits.models.block_models import Bipartite, BlockModel, Hidden, Model, Planted, Symmetric, Unequal, build_model
from sbmlimits.models.side import SideInfo, build_side, features_of, side_for

__all__ = [
    "Bipartite",
    "BlockModel",
    "Hidden",
    "Model",
    "Planted",
    "SideInfo",
    "Symmetric",
    "Unequal",
    "build_model",
    "build_side",
    "features_of",
    "side_for",
]
