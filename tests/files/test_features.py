import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from sbmlimits import Graph, InputError, read_features, read_labels
from sbmlimits.io.features import feature_matrix

NAN = np.nan
PEOPLE = pd.DataFrame(
    {"age": [1.5, NAN, -3.0], "town": pd.Categorical(["Ely", "Ely", None])}, pd.Index(["007", "7", "ann"], name="node")
)
MATRIX = np.array([[1.0, 0.0], [0.0, 2.0], [3.0, 0.0]])


def graph_of(*nodes):
    return Graph.from_edges(np.array([0]), np.array([1]), pd.Index(nodes), False)


@pytest.mark.parametrize(
    "text",
    [
        "node,age,town\n007,1.5,Ely\n7,,Ely\nann,-3,\n",
        "age;ID;town\n1,5;007;Ely\nNA;7;Ely\n-3;ann;n/a\n",
        "person\tage\ttown\t\n007\t1,5\tEly\t\n7\tnull\tEly\t\nann\t-3e0\t\t\n",
        "Survey\n\n,id,age,town\n0,007,+1.5,Ely\n1,7,NaN,Ely\n2,ann,-3,\n",
        "id,age,town\n007,1.5,Ely\n7,,Ely\nann,-3,\n7,,Ely\n",
        "node,age,town\n007,1.5,Ely\nnode,age,town\n7,,Ely\nann,-3,\n",
        "who,age,town\n007,1.5,Ely\nwho,age,town\n7,,Ely\nann,-3,\n",
    ],
)
def test_a_table_is_numbers_and_categories_by_node(write, text):
    pd.testing.assert_frame_equal(read_features(write(text)), PEOPLE)


def test_parquet_keeps_its_index(tmp_path):
    PEOPLE.to_parquet(tmp_path / "people.parquet")
    pd.testing.assert_frame_equal(read_features(tmp_path / "people.parquet"), PEOPLE)


@pytest.mark.parametrize("header", ["", "id,0,1\n", ",0,1\n", "paper,user,name\n"])
def test_features_may_have_any_names_or_none(write, header):
    features = read_features(write(header + "10,1,0\n11,1,0\n12,0,1\n"))
    assert features.T.to_dict("list") == {"10": [1, 0], "11": [1, 0], "12": [0, 1]}


def test_the_graph_chooses_among_id_columns(write):
    features = read_features(write("id,name,x\n1,a,5\n2,b,6\n"), graph_of("a", "b"))
    assert features.to_dict() == {"x": {"a": 5, "b": 6}}
    assert features.attrs["notes"] == ["Passed over columns: 'id'."]


def test_thousands_of_columns(tmp_path):
    words = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (20, 3000))).add_prefix("w")
    words.to_csv(tmp_path / "words.csv")
    assert_array_equal(read_features(tmp_path / "words.csv"), words)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\na,1\nb,high\nc,3\n", "column 'x' holds numbers, but 'high' for node 'b'"),
        ("id,x\na,1\nb,inf\nc,3\n", "'inf' for node 'b'"),
        ("id,x\na,5%\nb,6%\n", "'5%' for node 'a'"),
        ("id\tx\na\t1,234\nb\t12\n", "'1,234' for node 'a'"),
        ("id;x\na;1.234\nb;1,5\n", "'1,5' for node 'b'"),
        ("id,x\na,1\na,2\n", "node 'a' has two different rows"),
        ("id,x\na,1\n,2\n", "has no node"),
        ("x,y\n0.5,1\n0.25,2\n", "fractions, not node ids"),
        ("id\na\nb\n", "--features-separator"),
        ("id,x\n", "no features"),
    ],
)
def test_a_doubtful_table_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_features(write(text))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("x.npy", lambda path: np.save(path, MATRIX)),
        ("x.npz", lambda path: np.savez(path, edges=np.eye(2), node_features=MATRIX)),
        ("x.npz", lambda path: sparse.save_npz(path, sparse.coo_array(MATRIX))),
        ("x.mtx", lambda path: io.mmwrite(path, sparse.coo_array(MATRIX))),
    ],
)
def test_a_matrix_is_put_in_the_order_of_the_nodes(tmp_path, name, save, first):
    save(tmp_path / name)
    features = read_features(tmp_path / name, graph_of(*(str(first + row) for row in (2, 0, 1))))
    assert_array_equal(sparse.csr_array(features).toarray(), MATRIX[[2, 0, 1]])


def test_a_matrix_needs_numbered_nodes_and_a_name(tmp_path):
    np.savez(path := tmp_path / "x.npz", a=MATRIX, b=MATRIX.T)
    with pytest.raises(InputError, match="which of the arrays a, b"):
        read_features(path)
    for node in ("ann", "3"):
        with pytest.raises(InputError, match=f"the network has node '?{node}"):
            read_features(path, graph_of("0", node), sheet="a")


@pytest.mark.parametrize(
    "features",
    [
        pd.DataFrame({"x": [3, 9, 1], "y": [4, 9, 2]}, ["3", "9", "1"]),
        pd.DataFrame({"x": [1, None, 3], "y": [2, None, 4]}, [1, 2, 3]).convert_dtypes(),
        pd.DataFrame({"x": [1, pd.NA, 3], "y": [2, None, 4]}, [1, 2, 3], dtype=object),
        {3: [3, 4], 1: np.array([1, 2])},
        {3: {"x": 3, "y": 4}, 1: {"y": 2, "x": 1}, 2: None},
        pd.Series([[3, 4], [1, 2]], [3, 1]),
        [[1, 2], [None, None], [3, 4]],
        np.ma.masked_equal([[1, 2], [0, 0], [3, 4]], 0),
    ],
)
@pytest.mark.filterwarnings("ignore:Passed over the features")
def test_rows_follow_the_nodes(features):
    matrix = feature_matrix(graph_of(1, 2, 3), features)
    assert_array_equal(matrix, np.array([[1, 2], [NAN, NAN], [3, 4]], np.float32), strict=True)


def test_every_kind_of_column_becomes_numbers():
    table = pd.DataFrame(
        {
            "town": ["Ely", "Ely", None, "Rye"],
            "name": list("abcd"),
            "member": pd.array([True, False, None, True]),
            "joined": pd.to_datetime(["2020-01-03", "2020-01-01", None, "2020-01-02"], utc=True),
            "floor": pd.Categorical([1, 2, 2, 1]),
        }
    )
    before = table.copy()
    expected = [[1, 2, 1, 1, 0], [0, 0, 1, 0, 1], [NAN, NAN, 0, 0, 1], [1, 1, 0, 1, 0]]
    assert_array_equal(feature_matrix(graph_of(0, 1, 2, 3), table), expected)
    pd.testing.assert_frame_equal(table, before)


def test_many_categories_are_sparse():
    matrix = feature_matrix(graph_of(*range(4000)), [f"pair {node // 2}" for node in range(4000)])
    assert (matrix.shape, matrix.nnz, matrix.dtype) == ((4000, 2000), 4000, np.float32)


def test_sparse_input_stays_sparse():
    columns = pd.DataFrame(MATRIX).astype(pd.SparseDtype(float, 0))
    other_fill = pd.DataFrame(MATRIX).astype(pd.SparseDtype(float, 2))
    for features in (sparse.coo_matrix(MATRIX), sparse.dok_array(MATRIX), columns, other_fill):
        matrix = feature_matrix(graph_of(0, 1, 2, 3), features, listed=3)
        assert isinstance(matrix, sparse.csr_array)
        assert_array_equal(matrix.toarray(), np.vstack([MATRIX, [0, 0]]).astype(np.float32), strict=True)


def test_nodes_after_the_listed_ones_are_missing():
    assert_array_equal(feature_matrix(graph_of("a", "b", "c"), np.array([1, 2]), listed=2), [[1], [2], [NAN]])


def test_single_precision_is_not_copied():
    features = MATRIX.astype(np.float32)
    assert np.shares_memory(feature_matrix(graph_of("a", "b", "c"), features), features)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (MATRIX, "3 rows, but the graph has 2 nodes"),
        (np.ones(1), "1 rows, but the graph has 2 nodes"),
        (np.ones((2, 2, 2)), "3 dimensions"),
        ("features.csv", "not str"),
        ([[1, 2], [3]], "of one length"),
        (pd.DataFrame({"x": [1, 2]}), "only counts its rows"),
        ({"x": 1}, "none of the 1 nodes"),
        (pd.Series([1, 2], ["a", "a"]), "node 'a' twice"),
        (pd.DataFrame({"x": [1, -np.inf]}, ["b", "a"]), "feature 'x' of node 'a' is infinite"),
        (pd.DataFrame({"x": [[1], [2]]}, ["a", "b"]), "not a list"),
        (np.array([[NAN, 0], [0, 1e300]]), "feature 1 of node 'b' is infinite"),
        (sparse.csr_array([[0, np.inf], [0, 0]]), "feature 1 of node 'a' is infinite"),
    ],
)
def test_unusable_features_are_refused(features, message):
    with pytest.raises(InputError, match=message):
        feature_matrix(graph_of("a", "b"), features)


@pytest.mark.filterwarnings("error::UserWarning")
def test_rows_that_miss_warn_only_if_nodes_go_without():
    with pytest.warns(UserWarning, match="1 of 2, such as '07'.*padding zeros. Without features: 1 of 2 nodes"):
        feature_matrix(graph_of(7, 10), {"07": 1.0, "10": 2.0})
    feature_matrix(graph_of(7, 10), {7: 1.0, 10: 2.0, 11: 3.0})
    feature_matrix(graph_of(7, 10), {7: 1.0})


def test_the_readers_take_any_kind_of_graph(tmp_path):
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    (tmp_path / "nodes.csv").write_text("node,class\na,1\nb,2\nc,1\n")
    assert read_labels(tmp_path / "nodes.csv", graph=edges).index.tolist() == ["a", "b", "c"]
    assert read_features(tmp_path / "nodes.csv", graph=edges)["class"].tolist() == [1, 2, 1]
