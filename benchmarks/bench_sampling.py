"""`sample` against graph-tool's generate_sbm, on one core, and on two: median times for a planted partition.

graph-tool's graph may have self-loops and repeated edges, and is not charged for removing them.
"""

from typing import Any

from benchmarks.harness import call, call_peer, median_seconds, repeats_for

CASES = [
    (20_000, 2, 10),
    (20_000, 2, 100),
    (100_000, 2, 100),
    (300_000, 300, 20),
    (1_000_000, 2, 5),
    (1_000_000, 10, 10),
    (4_000_000, 2, 10),
]
SHARE_INSIDE = 0.7


def ours(n: int, groups: int, degree: float, with_rows: bool = False) -> float:
    import sbmlimits as sl

    model = sl.Planted(groups, SHARE_INSIDE, degree)

    def draw() -> int:
        graph = sl.sample(model, n=n).graph
        return len(graph.indices) // 2 if with_rows else graph.n_edges

    edges = draw()
    return median_seconds(draw, repeats_for(edges)) / edges


def run() -> dict[str, list[dict[str, Any]]]:
    rows = []
    for n, groups, degree in CASES:
        own = 1e9 * call(ours, n, groups, degree).result
        whole, on_two = (1e9 * call(ours, n, groups, degree, True, cores=cores).result for cores in (1, 2))
        repeats = repeats_for(n * degree / 2)
        peer = call_peer("graph-tool", "graph_tool_sampling.py", n, groups, SHARE_INSIDE, degree, repeats).result
        other = 1e9 * peer["seconds"] / peer["edges"]
        timings = {"sbmlimits, ns per edge": own, "graph-tool": other, "times faster": other / own}
        timings |= {"with sorted rows": other / whole, "their gain from two cores": whole / on_two}
        rows.append({"n": n, "groups": groups, "degree": degree, **timings})
    return {"sampling": rows}
