"""One network in every shape that people save it in. Each is read right, or gets advice that leads to it."""

import gzip
import io
import re
import tarfile
import zipfile
from dataclasses import replace

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io as scipy_io
from scipy import sparse

import sbmlimits as sl


def network(nodes, named, weighted, seed=1):
    graph, rng = nx.connected_watts_strogatz_graph(nodes, 4, 0.5, seed=seed), np.random.default_rng(seed)
    nx.set_edge_attributes(graph, {edge: int(rng.integers(2, 5)) if weighted else 1 for edge in graph.edges}, "weight")
    words = [a + b + c for a in "KLMNPRST" for b in "aeiou" for c in ("n", "la", "ri", "s", "mo", "d", "x", "ff")]
    return nx.relabel_nodes(graph, dict(enumerate(words))) if named else graph


def links(graph):
    if isinstance(graph, nx.Graph):
        return {(frozenset(map(str, ends)), weight) for *ends, weight in graph.edges(data="weight")}
    weights = np.ones(graph.n_edges) if graph.weights is None else graph.weights
    return {(frozenset(map(str, graph.nodes[[u, v]])), w) for u, v, w in zip(*graph.edges(), weights, strict=True)}


def following_advice(path):
    """The graph, by the first answer that each message gives."""
    options = {}
    for _ in range(3):
        try:
            return sl.read_graph(path, **options)
        except sl.InputError as error:
            name, values = re.search(r"use .*?--([\w-]+)((?: (?!if|or)[a-z0-9]+\b)*)", str(error)).groups()
            words = values.split()
            options[name.replace("-", "_")] = words if len(words) > 1 else words[0] if words else True
    raise AssertionError(options)


def frame(graph):
    return nx.to_pandas_edgelist(graph)


def text(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


KEEP_WEIGHTS = {
    "table.csv": lambda g, path: frame(g).to_csv(path),
    "wide.csv": lambda g, path: frame(g).assign(time=1_600_000_000, kind="x").to_csv(path, index=False),
    "both_ways.csv": lambda g, path: frame(g.to_directed()).to_csv(path, index=False),
    "book.xlsx": lambda g, path: frame(g).to_excel(path, index=False, startrow=2, startcol=1),
    "matrix.csv": lambda g, path: nx.to_pandas_adjacency(g).to_csv(path),
    "matrix.xlsx": lambda g, path: nx.to_pandas_adjacency(g).to_excel(path),
    "matrix_of_r.txt": lambda g, path: nx.to_pandas_adjacency(g).to_csv(path, sep=" ", index_label=False),
    "columns_only.csv": lambda g, path: nx.to_pandas_adjacency(g).to_csv(path, index=False, sep=";", decimal=","),
    "a.net": lambda g, path: nx.write_pajek(nx.relabel_nodes(g, str), path),
    "a.gexf": nx.write_gexf,
    "a.graphml": nx.write_graphml,
    "a.gml": nx.write_gml,
}
LOSE_WEIGHTS = {
    "a.adjlist": nx.write_adjlist,
    "lists.csv": lambda g, path: text(path, (";".join(map(str, [u, *g[u]])) for u in g)),
    "colons.txt": lambda g, path: text(path, (f"{u}: {' '.join(map(str, g[u]))}" for u in g)),
    "cells.csv": lambda g, path: pd.DataFrame({"node": list(g), "knows": [list(g[u]) for u in g]}).to_csv(
        path, index=False
    ),
    "a.sif": lambda g, path: text(path, (f"{u}\tpp\t{v}" for u, v in g.edges)),
    "sif.txt": lambda g, path: text(path, (f"{u} pp {v}" for u, v in g.edges)),
    "transposed.csv": lambda g, path: frame(g).iloc[:, :2].T.to_csv(path, header=False, index=False),
    "named_rows.csv": lambda g, path: frame(g).iloc[:, :2].T.to_csv(path, header=False),
    "numbered.csv": lambda g, path: frame(g).iloc[:, :2].to_csv(path, header=False),
    "total.csv": lambda g, path: text(path, ["from,to", *(f"{u},{v}" for u, v in g.edges), f"Total,{len(g.edges)}"]),
}
OF_NUMBERS = {
    "savetxt.txt": lambda g, path: np.savetxt(path, nx.to_numpy_array(g)),
    "savetxt_edges.txt": lambda g, path: np.savetxt(path, frame(g)),
    "floats.csv": lambda g, path: frame(g).astype({"target": float}).to_csv(path, index=False),
    "sparse.npz": lambda g, path: sparse.save_npz(path, nx.to_scipy_sparse_array(g)),
    "arrays.npz": lambda g, path: np.savez(path, edges=frame(g), node_labels=np.zeros(len(g))),
    "dense.npy": lambda g, path: np.save(path, nx.to_numpy_array(g)),
    "out.konect": lambda g, path: text(
        path, ["% sym positive", *(f"{u} {v} {w} 99" for u, v, w in g.edges(data="weight"))]
    ),
    "sizes.txt": lambda g, path: text(path, [f"{len(g)} {len(g.edges)}", *(f"{u} {v}" for u, v in g.edges)]),
}


@pytest.mark.parametrize("nodes", [9, 40, 300])
@pytest.mark.parametrize(
    ("name", "named"),
    [*((name, named) for name in KEEP_WEIGHTS | LOSE_WEIGHTS for named in (0, 1)), *((name, 0) for name in OF_NUMBERS)],
)
def test_every_shape_gives_the_network(tmp_path, name, named, nodes):
    expected = network(min(nodes, 40) if "xlsx" in name else nodes, named, name not in (*LOSE_WEIGHTS, "sizes.txt"))
    (KEEP_WEIGHTS | LOSE_WEIGHTS | OF_NUMBERS)[name](expected, tmp_path / name)
    graph = following_advice(tmp_path / name)
    assert (links(graph), graph.n_nodes, graph.directed) == (links(expected), len(expected), False)


@pytest.mark.parametrize("neighbours", [2, 3, 10])
@pytest.mark.parametrize("prefix", ["", "n"])
def test_lists_of_nearest_neighbours_are_no_weighted_edges(write, neighbours, prefix):
    rng = np.random.default_rng(0)
    rows = [[node, *(node + 1 + rng.choice(49, neighbours, replace=False)) % 50] for node in rng.permutation(50)]
    path = write("".join(" ".join(f"{prefix}{node}" for node in row) + "\n" for row in rows))
    with pytest.raises(sl.InputError, match="use --format adjlist"):
        sl.read_graph(path)
    assert sl.read_graph(path, True, format="adjlist").n_edges == 50 * neighbours


INCIDENCE = np.array([[1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 0, 1], [1, 0, 0]])
PAIRS = (np.argwhere(INCIDENCE) + 1).tolist()
TWO_MODE = {
    "ratings.csv": lambda path: text(path, ["userId,movieId,timestamp", *(f"{u},{v},9{u}0000000" for u, v in PAIRS)]),
    "unknown.csv": lambda path: text(path, ["ship_id,port_id", *(f"{u},{v}" for u, v in PAIRS)]),
    "out.bip": lambda path: text(path, ["% bip unweighted", "% 9 5 3", *(f"{u} {v} " for u, v in PAIRS)]),
    "a.mtx": lambda path: scipy_io.mmwrite(path, sparse.coo_array(INCIDENCE)),
    "a.npz": lambda path: sparse.save_npz(path, sparse.csr_array(INCIDENCE)),
    "bare.txt": lambda path: np.savetxt(path, INCIDENCE, "%d"),
    "named.csv": lambda path: pd.DataFrame(INCIDENCE, list("vwxyz"), ["E1", "E2", "E3"]).to_csv(path),
    "a.net": lambda path: text(path, ["*Vertices 8 5", "*Edges", *(f"{u} {v + 5}" for u, v in PAIRS)]),
    "b.net": lambda path: text(path, ["*Vertices 8 5", "*Matrix", *(" ".join(map(str, row)) for row in INCIDENCE)]),
    "a.gml": lambda path: igraph.Graph.Biadjacency(INCIDENCE.tolist()).write_gml(str(path)),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", TWO_MODE)
def test_the_two_sides_stay_apart(tmp_path, name):
    TWO_MODE[name](tmp_path / name)
    graph = following_advice(tmp_path / name)
    assert graph.sides.tolist() == [0] * 5 + [1] * 3
    assert graph.to_scipy().toarray()[:5, 5:].tolist() == INCIDENCE.tolist()


def test_gene_names_are_no_header_and_pandas_numbers_are_a_question(write):
    assert sl.read_graph(write("TP53,MDM2\nEGFR,KRAS\nBRCA1,BRCA2\nMYC,MAX\nMAX,MXD1\n")).n_edges == 5
    for content in ("BRCA1,BRCA2\nTP53,MDM2\nEGFR,KRAS\n", "0,1\n10,11\n11,12\n", "0,1,2\n0,1,0.5\n1,2,0.3\n2,5,0.1\n"):
        with pytest.raises(sl.InputError, match="--header or --no-header"):
            sl.read_graph(write(content))


def test_two_stray_quotes_name_their_line(write):
    for notes in ("", ",fine"):
        rows = [f"n{row},n{row + 1}{notes}" for row in range(500)]
        rows[50], rows[450] = '"' + rows[50], rows[450].replace(",", '",', 1)
        with pytest.raises(sl.InputError, match=r"line 51 .* quote"):
            sl.read_graph(write("\n".join(rows)))


def test_all_that_is_passed_over_is_named(command, write):
    path = write("My club\n# by hand\nsource,target,since,weight\n1,2,1999,2\n2,3,2001,\n3,1,2003,0\nTotal,3,,\n")
    report, summary = command("fit", path, "--json"), command("fit", path)
    for part in ("line 1 (My club)", "comments: line 2", "'since'", "Total, 3", "1 rows have none"):
        assert part in " ".join(report["notes"]) and part in summary
    assert (report["edges"], report["zero_weights"]) == (2, 1)


def test_archives_as_they_are_published(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.csv.zip", "w") as archive:
        archive.writestr("edges.csv", "# source, target, weight\n0,1,2\n1,2,1\n2,3,1\n")
        rows = (f'{node},{name},{node // 2},"array([ 1.5, -2.{node}])"\n' for node, name in enumerate("abcd"))
        archive.writestr("nodes.csv", "# index, name, value, _pos\n" + "".join(rows))
    graph = sl.read_graph(tmp_path / "net.csv.zip")
    assert graph.weights.tolist() == [2, 1, 1]
    assert sl.read_labels(tmp_path / "net.csv.zip", graph).to_dict() == {"0": "0", "1": "0", "2": "1", "3": "1"}
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in {"x/README.x": b"hello", "x/out.x": b"% asym unweighted\n1 2\n2 1\n"}.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    (tmp_path / "x.tar.gz").write_bytes(gzip.compress(packed.getvalue()))
    assert repr(sl.read_graph(tmp_path / "x.tar.gz")) == "<Directed graph: 2 nodes, 2 edges>"


def test_numbers_that_igraph_writes_in_gml(write):
    graph = sl.read_graph(
        write('graph [ node [ id 0 x 2e-07 label "a 1e5 " ] node [ id 1 x NaN ] node [ id 2 x -Inf ] ]')
    )
    assert str(graph.attributes["x"].tolist()) == "[2e-07, nan, -inf]" and graph.attributes["label"][0] == "a 1e5 "


def test_a_table_of_a_hundred_thousand_columns_is_refused_or_read(write):
    row = ",".join(map(str, range(100_000)))
    with pytest.raises(sl.InputError, match="--format transposed"):
        sl.read_graph(path := write(f"{row}\n{row.partition(',')[2]},0\n"))
    assert sl.read_graph(path, format="transposed").n_edges == 100_000


ROWS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(-2, 3)), max_size=25)


@given(ROWS, st.booleans(), st.booleans())
def test_rows_add_up_and_an_edge_listed_both_ways_is_one(rows, directed, weighted):
    sources, targets, weights = np.array(rows, int).reshape(-1, 3).T
    weighted &= bool((weights != 1).any())
    total = np.zeros((6, 6))
    np.add.at(total, (sources, targets), weights if weighted else 1)
    np.fill_diagonal(total, 0)
    if not directed:
        total = np.where(total == total.T, total, total + total.T) if weighted else np.maximum(total, total.T)
    graph = sl.Graph.from_edges(sources, targets, 6, directed, weights if weighted else None)
    assert (graph.to_scipy(weighted=True).toarray() == total).all() and len(graph.indices) == np.count_nonzero(total)


@pytest.mark.parametrize(
    "build",
    [
        lambda: sl.Graph([0, 1, 1], [1], ["a", "b"]),
        lambda: sl.Graph([0, 1, 2], [1, 2], ["a", "b"], directed=True),
        lambda: sl.Graph([0, 2, 1], [1], ["a", "b"], directed=True),
        lambda: sl.Graph([0, 1, 2], [1, 0], ["a", "a"]),
        lambda: sl.Graph([0, 1, 2], [1, 0], ["a", "b"], weights=[1, 2]),
        lambda: sl.Graph([0, 1, 2], [1, 0], ["a", "b"], sides=[1, 1]),
        lambda: sl.Graph.from_edges([2**32], [1], 3),
        lambda: sl.Graph.from_edges([0.9], [1], 3),
        lambda: sl.Graph.from_edges([0], [1], 3, weights=[np.nan]),
        lambda: sl.Graph.from_edges([0], [1], 3).indices.fill(7),
        lambda: sl.as_graph(nx.cycle_graph(3), bipartite=True),
    ],
)
def test_no_graph_can_be_built_that_would_crash_a_kernel(build):
    with pytest.raises(ValueError):
        build()


def test_objects_in_memory():
    expected = network(12, named=False, weighted=True)
    for thing in (igraph.Graph.from_networkx(expected), nx.to_numpy_array(expected), frame(expected).to_numpy()):
        assert links(sl.as_graph(thing)) == links(expected)
    assert sl.as_graph(frame(expected), directed=True).directed
    assert sl.fit_blocks(np.array(expected.edges)).nodes.tolist() == list(range(12))


@pytest.mark.parametrize("ending", ["graphml", "gexf"])
def test_the_answer_goes_into_a_network_file(command, tmp_path, ending):
    expected = nx.relabel_nodes(nx.barbell_graph(8, 0), lambda node: f"<{node}&")
    nx.set_edge_attributes(expected, 2.5, "weight")
    frame(expected).to_csv(tmp_path / "edges.csv", index=False)
    text(tmp_path / "labels.csv", ["node,label", "<1&,x", "<2&,x", "<13&,y", "<14&,y"])
    command("infer", tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv", "--out", tmp_path / f"out.{ending}")
    written = getattr(nx, f"read_{ending}")(tmp_path / f"out.{ending}")
    assert links(written) == links(expected)
    assert [written.nodes[node]["class"] for node in expected] == ["x"] * 8 + ["y"] * 8


def test_a_config_sets_reading_options_and_keeps_nodes_that_only_the_truth_has(write):
    study = {"analysis": "mdl", "graph": write("writer:reader\nann:bob\n", "e.txt"), "separator": ":"}
    with pytest.raises(sl.InputError, match="`header: false`"):
        sl.sweep(study)
    truth = {"truth": write("x,y,z\nann,1,a\ncy,1,b\n", "t.csv"), "labels_columns": ["x", "z"]}
    results = sl.sweep(study | truth | {"header": True}, progress=False)
    assert results.tables["partition"].node.tolist() == ["ann", "bob", "cy"]


def test_a_matrix_keeps_a_word_and_loses_its_totals(tmp_path):
    counts = pd.DataFrame(INCIDENCE, list("vwxyz"), ["tea", "jam", "total"])
    pairs = counts.stack().loc[lambda cells: cells > 0].index
    pd.crosstab(*map(pairs.get_level_values, (0, 1)), margins=True).to_csv(tmp_path / "margins.csv")
    counts.to_csv(tmp_path / "plain.csv")
    plain, margins = (sl.read_graph(tmp_path / name, format="incidence") for name in ("plain.csv", "margins.csv"))
    assert links(margins) == links(plain) and plain.n_edges == INCIDENCE.sum()
    assert "rows that are no node: 'All'" in " ".join(margins.cleaning.notes)


def test_only_some_pairs_in_a_list_may_have_a_weight():
    assert sl.as_graph([("a", "b"), ("b", "c", 2.5)]).weights.tolist() == [1, 2.5]


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: table.to_csv(index=False),
        lambda table: table.to_csv(header=False),
        lambda table: table.to_csv(header=False).replace("\n", ",\n"),
        lambda table: table.to_csv(index_label="node"),
        lambda table: table.to_csv(index_label="0"),
        lambda table: pd.concat([table, table.sum().to_frame("Total").T]).to_csv(index_label="node"),
        lambda table: table.rename(index="p {}".format, columns="P.{}".format).iloc[:, ::-1].to_csv(),
    ],
)
@pytest.mark.parametrize("ids", [range(1, 21), range(103, 163, 3)])
def test_a_matrix_with_numbers_for_names(write, saved, ids):
    table = pd.DataFrame(nx.to_numpy_array(network(20, False, True), dtype=int), ids, ids)
    graph = sl.read_graph(write(saved(table)), **({"format": "matrix"} if "p 1" in saved(table) else {}))
    assert [name.removeprefix("p ") for name in graph.nodes] == list(map(str, ids))
    assert not graph.directed and np.array_equal(graph.to_scipy(weighted=True).toarray(), table)


@pytest.mark.parametrize("prefix", ["", "sp"])
def test_an_incidence_table_with_numbers_for_names(write, prefix):
    visits = np.random.default_rng(0).integers([1, 101], [31, 113], (200, 2))
    table = pd.crosstab(visits[:, 0], visits[:, 1], rownames=["site"], colnames=["species"])
    for graph in (
        sl.read_graph(write(table.add_prefix(prefix).to_csv()), format="incidence"),
        sl.as_graph(table, bipartite=True),
    ):
        assert np.array_equal(graph.to_scipy(weighted=True).toarray()[:30, 30:], table)


def test_a_column_of_counts_is_no_column_of_ids(write):
    counts = pd.DataFrame({"student": [40, 17, 93, 55], "teacher": [1, 0, 2, 1], "parent": [0, 1, 1, 0]})
    assert sl.read_graph(write(counts.to_csv(index=False)), format="incidence").weights.sum() == counts.sum().sum()
    edges = pd.DataFrame({"user": [1, 2], "item": [5, 5], "weight": [2, 3]}).rename_axis(columns="field")
    assert sl.as_graph(edges, bipartite=True).weights.tolist() == [2, 3]


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("printed", [str, lambda edge: f"{list(edge)},"])
def test_edges_as_python_prints_them(write, named, printed):
    graph = network(20, named, True)
    assert links(sl.read_graph(write("\n".join(map(printed, graph.edges(data="weight")))))) == links(graph)


@pytest.mark.parametrize(
    ("content", "doubt"),
    [("(1;2)\n(2;3)\n(3;1)\n", "open a bracket"), ("1,0,5,0,0,0,0,0,0\n2,0,0,7,0,0,0,0,0\n" * 3, "row of a matrix")],
)
def test_what_is_nearly_such_a_file_is_a_question(write, content, doubt):
    with pytest.raises(sl.InputError, match=doubt):
        sl.read_graph(write(content))


def test_points_that_may_part_thousands_are_a_question(write):
    with pytest.raises(sl.InputError, match=r"thousands separators in weights such as 1\.200"):
        sl.read_graph(write("source;target;weight\na;b;950\nb;c;1.200\n"))
    with pytest.raises(sl.InputError, match="thousands separators in weights such as 1,200"):
        sl.read_graph(write(',a,b,c\na,0,950,"1,200"\nb,950,0,0\nc,"1,200",0,0\n'), format="matrix")
    assert sl.read_graph(write("source;target;weight\na;b;950\nb;c;1.2\n")).weights.tolist() == [950, 1.2]


def test_weights_and_directions_under_other_names(write):
    assert sl.as_graph(nx.Graph([(0, 1, {"Count": 3, "year": 1999})])).weights.tolist() == [3]
    assert "--directed" in " ".join(sl.read_graph(write("Source,Target,Type\na,b,Directed\n")).cleaning.notes)
    counted = sl.Graph.from_edges([0, 0, 1], [1, 1, 2], 3, directed=True)
    assert replace(counted, weights=np.log1p(counted.weights)).undirected().weights == pytest.approx(np.log([3, 2]))
