"""How well can the communities of a network be recovered, and where does recovery become impossible?"""

from .version import __version__ as __version__

# Each loads on first use, so that commands start without the numerical stack.
lazy from .errors import InputError as InputError
lazy from .graphs.graph import Graph as Graph
lazy from .graphs.sampling import Sample as Sample
lazy from .graphs.sampling import sample as sample
lazy from .inference.baselines import bethe_hessian as bethe_hessian
lazy from .inference.baselines import label_spreading as label_spreading
lazy from .inference.blocks.fit import BlockFit as BlockFit
lazy from .inference.blocks.fit import fit_blocks as fit_blocks
lazy from .inference.blocks.length import block_edge_counts as block_edge_counts
lazy from .inference.blocks.length import description_length as description_length
lazy from .inference.blocks.length import entropy as entropy
lazy from .inference.blocks.marginals import block_marginals as block_marginals
lazy from .inference.bp.propagation import Beliefs as Beliefs
lazy from .inference.bp.propagation import belief_propagation as belief_propagation
lazy from .inference.labelling.infer import Labelling as Labelling
lazy from .inference.labelling.infer import infer as infer
lazy from .io.convert import as_graph as as_graph
lazy from .io.features import read_features as read_features
lazy from .io.labels import read_labels as read_labels
lazy from .io.reading import read_graph as read_graph
lazy from .io.writing import write_graph as write_graph
lazy from .learning import learning_curve as learning_curve
lazy from .models import Bipartite as Bipartite
lazy from .models import BlockModel as BlockModel
lazy from .models import Hidden as Hidden
lazy from .models import Model as Model
lazy from .models import Planted as Planted
lazy from .models import SideInfo as SideInfo
lazy from .models import Symmetric as Symmetric
lazy from .models import Unequal as Unequal
lazy from .pipeline.bundle import snakefile as snakefile
lazy from .plotting.hierarchy import plot_hierarchy as plot_hierarchy
lazy from .plotting.learning_curve import plot_learning_curve as plot_learning_curve
lazy from .plotting.network import plot_network as plot_network
lazy from .sweeps.results import Results as Results
lazy from .sweeps.results import load as load
lazy from .sweeps.running import sweep as sweep
lazy from .theory.evolution import Evolution as Evolution
lazy from .theory.evolution import density_evolution as density_evolution
lazy from .theory.exit_chart import ExitChart as ExitChart
lazy from .theory.exit_chart import exit_chart as exit_chart
lazy from .theory.gaussian import FixedPoint as FixedPoint
lazy from .theory.gaussian import fixed_points as fixed_points
lazy from .theory.gaussian import j as j
lazy from .theory.gaussian import j_inverse as j_inverse
lazy from .theory.j_fit import JFit as JFit
lazy from .theory.j_fit import fit_j as fit_j
lazy from .theory.mdl_bounds import Detectability as Detectability
lazy from .theory.mdl_bounds import b_max as b_max
lazy from .theory.mdl_bounds import c_ks as c_ks
lazy from .theory.mdl_bounds import c_mdl as c_mdl
lazy from .theory.mdl_bounds import detectability as detectability
lazy from .theory.phases import Phase as Phase
lazy from .theory.phases import phase as phase
lazy from .theory.phases import thresholds_along as thresholds_along
lazy from .theory.planner import Plan as Plan
lazy from .theory.planner import plan as plan
lazy from .theory.transition import Thresholds as Thresholds
lazy from .theory.transition import alpha_bp as alpha_bp
lazy from .theory.transition import thresholds as thresholds

__all__ = sorted(name for name in globals() if not name.startswith("_") and name != "version")
