import os
import re
import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from sbmlimits import description_length, read_graph, read_labels

SAMPLE = ("sample", "--model", "planted", "--groups", 2, "--c", 0.95, "--n", 400)
LABELLED = ("--alpha", 0.1, "--epsilon", 0.2)


@pytest.fixture
def cliques(write):
    """Two cliques of 12, a0 to a11 and b0 to b11, joined by one edge; a repeat, a self-loop and a weight."""
    pairs = [f"{side}{u},{side}{v},1\n" for side in "ab" for u, v in nx.complete_graph(12).edges]
    return write("".join(pairs) + "a0,b0,1\nb0,a0,1\nb1,b1,5\n", "edges.csv")


def test_sample_writes_what_it_reports(command, tmp_path):
    report = command(*SAMPLE, *LABELLED, "--degree", 2, "--out", tmp_path, "--json")
    graph = read_graph(tmp_path / "edges.csv")
    labels, truth = read_labels(tmp_path / "labels.csv", keep_empty=True), read_labels(tmp_path / "truth.csv")
    assert set(graph.nodes) | set(labels.index) == set(truth.index) == set(map(str, range(400)))
    assert (graph.n_edges, 400 - graph.n_nodes) == (report["edges"], report["isolated_nodes"])
    assert (labels.dropna() != truth[labels.dropna().index]).sum() == report["wrong_labels"] > 0
    assert labels.count() == report["labelled"]


def test_sample_replaces_only_its_own_files(command, refusal, cliques, tmp_path):
    before = cliques.read_text()
    assert "not from an earlier sample" in refusal(*SAMPLE, "--degree", 5, "--out", tmp_path)
    assert cliques.read_text() == before
    reports = [command(*SAMPLE, "--degree", degree, "--out", tmp_path / "new", "--json") for degree in (5, 9)]
    assert reports[0]["edges"] < reports[1]["edges"] == read_graph(tmp_path / "new" / "edges.csv").n_edges


def test_a_sample_leaves_no_earlier_features_and_spares_the_users(command, refusal, write, tmp_path):
    command(*SAMPLE, "--degree", 5, "--separation", 1, "--out", tmp_path)
    command(*SAMPLE, "--degree", 5, "--seed", 1, "--out", tmp_path)
    assert not (tmp_path / "features.csv").exists()
    write("mine", "features.csv")
    assert "not from an earlier sample" in refusal(*SAMPLE, "--degree", 5, "--separation", 1, "--out", tmp_path)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_fit_writes_the_blocks_that_it_reports(command, cliques, tmp_path, ending):
    out = tmp_path / "deep" / f"blocks.{ending}"
    report = command("fit", cliques, "--out", out, "--json")
    blocks, graph = read_labels(out), read_graph(cliques)
    assert blocks.groupby(blocks).apply(lambda block: {node[0] for node in block.index}).map(len).tolist() == [1, 1]
    assert report["description_length"] == pytest.approx(description_length(graph, blocks[graph.nodes].astype(int)))
    assert (report["groups"], report["repeated_edges"], report["self_loops"], report["weighted"]) == (2, 1, 1, True)


def test_fit_tells_a_person_what_it_read_and_found(command, cliques, write):
    summary = command("fit", cliques, "--labels", write("a0,x\nloner,\n"))
    for part in ("25 nodes (1 isolated)", "1 repeated edge", "1 self-loop", "from column 3", "Above the detectability"):
        assert part in summary
    assert "Below the detectability limit" in command("fit", write("1,2\n2,3\n3,4\n"))


def test_the_two_sides_are_no_discovery(command, write):
    pairs = np.random.default_rng(0).integers(100, size=(800, 2))
    path = write("".join(f"user{u},item{v}\n" for u, v in pairs))
    summary = command("fit", path, "--bipartite", "--no-weights", "--groups-fixed", 4)
    assert re.search("Below the detectability limit: .* more than the two sides", summary)


@pytest.mark.parametrize("name", ["fit", "infer"])
def test_no_input_is_overwritten_under_any_name(refusal, cliques, write, tmp_path, name):
    labels = write("a0,x\nb0,y\n", "labels.csv")
    before = cliques.read_text(), labels.read_text()
    (tmp_path / "soft.png").symlink_to(cliques)
    (tmp_path / "hard.csv").hardlink_to(labels)
    (tmp_path / "folder").symlink_to(tmp_path)
    for option, target in [
        ("--out", "edges.csv"),
        ("--out", "labels.csv"),
        ("--out", "hard.csv"),
        ("--out", "folder/edges.csv"),
        ("--out", "absent/../edges.csv"),
        ("--plot", "soft.png"),
    ]:
        assert "would overwrite the input" in refusal(name, cliques, "--labels", labels, option, tmp_path / target)
    assert (cliques.read_text(), labels.read_text()) == before


@pytest.mark.parametrize(
    ("option", "target", "message"),
    [
        ("--out", "blocks.xlsx", ".csv, .parquet"),
        ("--plot", "figure.csv", ".png"),
        ("--out", ".", "a folder"),
        ("--out", "edges.csv/blocks.csv", "is not a folder"),
    ],
)
def test_outputs_are_checked_before_the_input_is_read(refusal, cliques, tmp_path, option, target, message):
    assert message in refusal("fit", tmp_path / "absent.csv", option, tmp_path / target)


def test_infer_answers_for_every_sampled_node(command, tmp_path):
    assert command(*SAMPLE, *LABELLED, "--degree", 5, "--out", tmp_path, "--json")["isolated_nodes"] > 0
    files = (tmp_path / "edges.csv", "--labels", tmp_path / "labels.csv")
    report = command("infer", *files, "--out", tmp_path / "out.csv", "--plot", tmp_path / "out.pdf", "--json")
    answer = pd.read_csv(tmp_path / "out.csv", index_col="node").sort_index()
    assert list(answer.columns) == ["label", "confidence", "p_0", "p_1"]
    assert np.allclose(answer["p_0"] + answer["p_1"], 1)
    assert np.allclose(answer["confidence"], answer[["p_0", "p_1"]].max(axis=1))
    error = (answer["label"] != pd.read_csv(tmp_path / "truth.csv", index_col="node")["label"]).mean()
    assert error < 0.1
    assert report["expected_error"] == pytest.approx(error, abs=0.05)
    assert (tmp_path / "out.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("classes", [("label", "confidence"), ("node", "p_node"), ("=1+1", r"$\oops$"), ("-1", "+1")])
def test_any_class_names_come_back(command, cliques, write, tmp_path, classes):
    given = {f"{side}{node}": name for side, name in zip("ab", classes, strict=True) for node in range(1, 9)}
    given["a1"] = classes[1]
    labels = write("node,label\n" + "".join(f"{node},{name}\n" for node, name in given.items()))
    outputs = ("--out", tmp_path / "out.csv", "--plot", tmp_path / "out.png")
    report = command("infer", cliques, "--labels", labels, *outputs, "--json")
    answer = read_labels(tmp_path / "out.csv")
    assert answer.to_dict() == {node: classes[node[0] == "b"] for node in read_graph(cliques).nodes}
    assert report["suspects"][0]["node"] == "a1"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1,x\n2,y\n", "none of the 2 labelled nodes"),
        ("a1,x\nb1,x\n", "every label is .x."),
        ("a1,\nb1,\n", "no labels"),
    ],
)
def test_useless_labels_get_the_cause(refusal, cliques, write, labels, message):
    assert re.search(message, refusal("infer", cliques, "--labels", write(labels)))


def test_a_given_alpha_is_not_reported_as_a_finding(command, cliques, write):
    assert "taken to be 10.0%" in command("infer", cliques, "--labels", write("a1,x\nb1,y\n"), "--alpha", 0.1)


def test_a_plan_speaks_of_no_more_labels_than_nodes(command, cliques, write):
    labels = write("a1,x\na2,x\nb1,y\nb2,y\n")
    assert "to never reaching it" in command("plan", cliques, "--labels", labels, "--target-error", 0.05)


def test_fit_exports_the_hierarchy_of_a_weighted_two_mode_network(command, tmp_path):
    """Twelve kinds of buyer and of product, in three markets. Within a market, only the amounts tell kinds apart."""
    rng = np.random.default_rng(0)
    buyers, products = np.nonzero(
        rng.random((360, 360)) < np.where(np.arange(360) % 3 == np.arange(360)[:, None] % 3, 0.5, 0.005)
    )
    amounts = rng.lognormal(3.0 * (buyers % 12 == products % 12), 0.5)
    pd.DataFrame({"buyer": buyers, "product": products, "weight": amounts}).to_csv(tmp_path / "bought.csv", index=False)
    report = command("fit", tmp_path / "bought.csv", "--bipartite", "--out", tmp_path / "bought.gexf", "--json")
    assert report["groups_by_level"][:2] == [24, 6] and report["weights_as"] == "lognormal"
    nodes = pd.DataFrame(read_graph(tmp_path / "bought.gexf").attributes)
    nodes["kind"] = [int(name.split(":")[1]) % 12 for name in nodes["label"]]
    assert (nodes.groupby("block")[["kind", "bipartite", "level_1"]].nunique() == 1).all(axis=None)
    assert (nodes["kind"] % 3).groupby(nodes["level_1"]).nunique().max() == 1 and nodes["confidence"].min() > 0.95


@pytest.mark.filterwarnings("error::UserWarning")
def test_infer_counts_only_the_features_that_find_their_node(command, write):
    edges = write("".join(f"{u},{v}\n" for u, v in nx.barbell_graph(6, 0).edges), "edges.csv")
    labels = write("node,label\n0,a\n1,a\n10,b\n11,b\n", "labels.csv")
    features = write("node,x\n" + "".join(f"{node:02},{node / 4}\n" for node in range(12)), "features.csv")
    summary = command("infer", edges, "--labels", labels, "--features", features)
    assert "1 feature of 2 nodes" in summary and "Without features: 10 of 12 nodes" in summary
    assert re.search("not in the network: 10 of 12, such as '00'.*padding zeros", summary)


def test_an_earlier_answer_is_set_aside_whole(command, tmp_path):
    network = nx.barbell_graph(6, 0)
    for name, value in {"block": 5, "confidence": 1, "level_1": 6, "original_block": 7, "age": 8}.items():
        nx.set_node_attributes(network, value, name)
    nx.write_graphml(network, tmp_path / "old.graphml")
    command("fit", tmp_path / "old.graphml", "--no-nested", "--out", tmp_path / "new.graphml")
    node = nx.read_graphml(tmp_path / "new.graphml").nodes["0"]
    kept = [node[name] for name in ("original_block", "original_level_1", "original_original_block", "age")]
    assert kept == [5, 6, 7, 8] and "level_1" not in node


def test_a_sample_spares_a_file_that_took_the_place_of_its_own(command, refusal, write, tmp_path):
    arguments, mine = (*SAMPLE, "--degree", 5, "--out", tmp_path), "source,target\n0,1\n"
    command(*arguments)
    edges = write(mine, "edges.csv")
    assert "was changed" in refusal(*arguments) and edges.read_text() == mine
    write('{"model": "planted", "groups": 2, "c": 0.95, "degree": 5.0, "n": 400, "seed": 0}', "sample.json")  # as 0.1.0
    command(*arguments)
    assert edges.read_text() != mine and [kept.read_text() for kept in tmp_path.glob("earlier-*-edges.csv")] == [mine]


@pytest.mark.parametrize(("earlier", "renamed"), [({}, "p_x+"), ({"class": "x+"}, "original_p_x+")])
def test_only_an_earlier_answers_probabilities_are_set_aside(command, write, tmp_path, earlier, renamed):
    network = nx.barbell_graph(6, 0)
    for name, value in ({"confidence": 1, "p_value": 2, "p_x+": 3} | earlier).items():
        nx.set_node_attributes(network, value, name)
    nx.write_graphml(network, tmp_path / "old.graphml")
    labels = write("node,label\n0,a\n1,a\n10,b\n11,b\n", "labels.csv")
    command("infer", tmp_path / "old.graphml", "--labels", labels, "--out", tmp_path / "new.graphml")
    node = nx.read_graphml(tmp_path / "new.graphml").nodes["0"]
    assert [node[name] for name in ("original_confidence", "p_value", renamed)] == [1, 2, 3]


def test_a_terminal_without_a_letter_still_gets_the_summary(write):
    edges, labels = write("a,b\nb,c\nc,d\n", "edges.csv"), write("a,zoë\nd,max\n", "labels.csv")
    arguments = [sys.executable, "-m", "sbmlimits", "infer", edges, "--labels", labels]
    assert rb"zo\xeb" in subprocess.check_output(arguments, env=os.environ | {"PYTHONIOENCODING": "ascii"})
