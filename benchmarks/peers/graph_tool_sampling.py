"""Time graph-tool's generate_sbm on a planted partition: n, groups, c, degree, repeats. Prints seconds and edges."""

import json
import sys
import time

import graph_tool.generation
import numpy as np

n, groups, c, degree, repeats = (
    kind(text) for kind, text in zip((int, int, float, float, int), sys.argv[1:], strict=True)
)
blocks = np.random.default_rng(0).permutation(np.arange(n) % groups)
ends = np.full((groups, groups), n * degree * (1 - c) / (groups * (groups - 1)))
np.fill_diagonal(ends, n * degree * c / groups)
times = []
for _ in range(repeats):
    start = time.perf_counter()
    graph = graph_tool.generation.generate_sbm(blocks, ends, directed=False)
    times.append(time.perf_counter() - start)
    edges = graph.num_edges()
    del graph
print(json.dumps({"seconds": sorted(times)[repeats // 2], "edges": edges}))
