"""Sum-product in PGMax on the graph, affinity and log priors in an .npz file: seconds for a run, once compiled."""

import gc
import json
import sys
import time

import jax
import numpy as np
from pgmax import fgraph, fgroup, infer, vgroup

gc.disable()  # it would walk the millions of tuples that describe the graph, again and again
problem, iterations = np.load(sys.argv[1]), int(sys.argv[2])
n, groups = problem["log_prior"].shape
variables = vgroup.NDVarArray(num_states=groups, shape=(n,))
graph = fgraph.FactorGraph(variable_groups=variables)
nodes = variables[:]
pairs = [[nodes[u], nodes[v]] for u, v in zip(problem["sources"].tolist(), problem["targets"].tolist(), strict=True)]
potential = np.log(problem["affinity"])
graph.add_factors(fgroup.PairwiseFactorGroup(variables_for_factors=pairs, log_potential_matrix=potential))
propagation = infer.build_inferer(graph.bp_state, backend="bp")
start = propagation.init(evidence_updates={variables: problem["log_prior"]})
run = jax.jit(lambda arrays: propagation.run(arrays, num_iters=iterations, damping=0.0, temperature=1.0))

times = []
for _ in range(2):  # the first run compiles
    began = time.perf_counter()
    jax.block_until_ready(run(start))
    times.append(time.perf_counter() - began)
print(json.dumps(times[-1]))
