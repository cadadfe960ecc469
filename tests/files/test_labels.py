import networkx as nx
import pandas as pd
import pytest

from sbmlimits import InputError, read_graph, read_labels
from sbmlimits.io.convert import as_graph
from sbmlimits.io.joining import join_labels, look_alikes

LABELS = {"007": "NA", "7": "1", "ann": "NA"}


@pytest.mark.parametrize(
    "text",
    [
        "007,NA\n7,1\nann,NA\n",
        "node,label\n007,NA\n8,\n7,1\nann,NA\n7,1\nann,\n",
        "8,\n007,NA\n7,1\nann,NA\n",
        "Labels so far\n\nclass;note;id\nNA;;007\n1;x;7\nNA;;ann\n",
        "007 NA\n8\n9 \n7   1\nann NA\n",
        "007\tNA\t\n7\t1\t\nann\tNA\t\n",
        ",0\n007,NA\n7,1\nann,NA\n",
        "node,label,confidence,p_NA,p_1\n007,NA,1,1,0\n7,1,1,0,1\nann,NA,1,1,0\n",
    ],
)
def test_labels_are_text_and_an_empty_one_is_none(write, text):
    assert read_labels(write(text)).to_dict() == LABELS


def test_classes_may_have_the_names_of_columns(write):
    assert read_labels(write("node,label\na,label\nb,node\n")).to_dict() == {"a": "label", "b": "node"}


def test_parquet_labels_with_gaps_stay_whole_numbers(tmp_path):
    pd.DataFrame({"y": [1, None, 0]}, index=["a", "b", "c"]).to_parquet(tmp_path / "labels.parquet")
    assert read_labels(tmp_path / "labels.parquet").to_dict() == {"a": "1", "c": "0"}
    assert list(read_labels(tmp_path / "labels.parquet", keep_empty=True).index) == ["a", "b", "c"]


def test_the_graph_settles_an_unclear_first_row(write):
    path, graph = write("ann,red\n#bob,blue\ncy,green\n"), as_graph(nx.path_graph(["ann", "#bob", "cy"]))
    with pytest.raises(InputError, match="--labels-header"):
        read_labels(path, comments=False)
    assert read_labels(path, graph).to_dict() == {"ann": "red", "#bob": "blue", "cy": "green"}


def test_one_of_several_columns_must_be_chosen(write):
    path = write("id,age,party\n1,30,x\n2,40,y\n")
    with pytest.raises(InputError, match="--labels-columns"):
        read_labels(path)
    assert read_labels(path, columns=("id", "party")).to_dict() == {"1": "x", "2": "y"}


def test_two_labels_for_one_node_are_refused(write):
    with pytest.raises(InputError, match="node '1' has two labels, 'a' and 'b'"):
        read_labels(write("1,a\n2,a\n1,b\n"))


def test_labels_may_go_by_a_gml_files_ids_or_its_labels(write):
    graph = read_graph(write('graph [ node [ id 1 label "a" ] node [ id 2 label "b" ] ]', "net.gml"))
    assert join_labels(graph, {"b": "x"})[1].dropna().to_dict() == {"b": "x"}
    assert list(join_labels(graph, {2: "x"})[0].nodes) == ["1", "2"]
    with pytest.raises(InputError, match=r"like 'x', and the network has 'a', 'b'.*swapped"):
        join_labels(graph, {"x": "a"})


def test_nodes_only_in_the_labels_are_isolated(write):
    graph, _ = join_labels(read_graph(write("1,2\n")), {"9": None, "2": "x"})
    assert (list(graph.nodes), list(graph.degrees)) == (["1", "2", "9"], [1, 1, 0])


@pytest.mark.parametrize("pair", [["Red", "red"], ["1", "1.0"], ["007", "7"], ["e\u0301", "é"]])
def test_look_alikes_are_found(pair):
    assert look_alikes(pd.Index(["10", *pair, "100"])) == pair
    assert look_alikes(pd.Index(["10", pair[0], "100"])) == []


def test_display_names_are_no_classes(write, refusal):
    rows = "".join(f"{node},Book {node},{'red' if node < 3 else 'blue'}\n" for node in range(6))
    labels = write("Id,Label,party\n" + rows)
    assert set(read_labels(labels)) == {"red", "blue"}
    edges = write("".join(f"{node},{(node + 1) % 6}\n" for node in range(6)), "edges.csv")
    assert "as if they were names" in refusal("infer", edges, "--labels", labels, "--labels-columns", "Id", "Label")


@pytest.mark.parametrize(
    ("given", "classes"),
    [
        ("-1 -1 -1 -1 0 1", "0 1"),
        ("-1 0 0 1 1 2", "0 1 2"),
        ("NA 0 0 1", "0 1"),
        ("-1 -1 -1 +1", "+1 -1"),
        ("-2 -1 0 1", "-1 -2 0 1"),
        ("NA EU EU AS", "AS EU NA"),
        ("-1 -1 0 0 1 1", None),
        ("NA NA NA EU AS", None),
    ],
)
def test_a_label_that_means_none(write, given, classes):
    path = write("node,label\n" + "".join(f"n{node},{label}\n" for node, label in enumerate(given.split())))
    if classes is None:
        with pytest.raises(InputError, match="--unlabelled"):
            read_labels(path)
        assert [read_labels(path, unlabelled=none).nunique() for none in (given.split()[0], "")] == [2, 3]
    else:
        assert sorted(set(read_labels(path))) == classes.split()


def test_labels_as_an_array_or_under_a_named_index(tmp_path):
    graph = as_graph(nx.path_graph(4))
    assert join_labels(graph, [0, -1, 1, -1])[1].dropna().to_dict() == {0: 0, 2: 1}
    for index in (pd.Index(["a", "b"], name="who"), pd.RangeIndex(2, name="who")):
        pd.DataFrame({"party": ["x", "y"]}, index).to_parquet(tmp_path / "labels.parquet")
        assert read_labels(tmp_path / "labels.parquet").to_dict() == dict(zip(map(str, index), "xy", strict=True))


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("1 1.0 0.0 0", "1 1 0 0"),
        ("1 1.0 NA 0", "1 1 0"),
        ("-1 -1.0 0 1.0 2", "0 1 2"),
        ("1.1 1.10 1 1.0", "1.1 1.10 1 1.0"),
        ("1 1.0 red", "1 1.0 red"),
    ],
)
def test_classes_that_are_whole_numbers_have_one_spelling(write, written, read):
    rows = "".join(f"n{node},{label}\n" for node, label in enumerate(written.split()))
    assert list(read_labels(write(f"node,label\nlone,\n{rows}"))) == read.split()


def test_ids_that_miss_by_their_padding_or_case_are_explained(write):
    graph = read_graph(write("0,1\n1,2\n2,100\n100,ann\n"))
    with pytest.raises(InputError, match=r"'000' differs from the network's '0' in its padding zeros$"):
        join_labels(graph, {"000": "1", "002": "0"})
    for stranger, ending in (("002", "'2' in its padding zeros."), ("Ann", "'ann' in its spelling."), ("7", "as '7'.")):
        assert join_labels(graph, {stranger: "a", "100": "b"})[1].attrs["notes"][0].endswith(ending)
