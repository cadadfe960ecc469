import bz2
import gzip
import io
import lzma
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlimits import InputError, read_graph
from sbmlimits.graphs.graph import Cleaning
from sbmlimits.io.writing import write_table

NUMBERS = [("1", "2"), ("2", "30"), ("30", "1"), ("30", "4")]
NAMES = [("ann", "bob"), ("bob", "cy"), ("cy", "ann"), ("cy", "dee")]


def arcs(path, **options):
    graph = read_graph(path, directed=True, **options)
    return {(graph.nodes[u], graph.nodes[v]) for u, v in zip(*graph.edges(), strict=True)}


def lines(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.mark.parametrize("edges", [NUMBERS, NAMES])
@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "|", ", ", "   ", " \t", " ; "])
@pytest.mark.parametrize("header", [[], [("source", "target")], [('"From"', '"To"')], [("gene1", "gene2")]])
def test_every_layout_gives_the_same_edges(write, edges, separator, header):
    rows = header + edges
    plain, top, rest = lines(rows, separator), lines(rows[:2], separator), lines(rows[2:], separator)
    for text in (
        plain,
        plain.rstrip(),
        "\ufeff" + plain,
        lines(rows, separator, "\r\n"),
        lines(rows, separator, "\r"),
        lines(rows, separator, " \n"),
        lines(rows, separator, separator + "\n"),
        lines([(f'"{u}"', f'"{v}"') for u, v in header[:0] + edges], separator),
        "Who knows whom in the club\n\n" + plain,
        "# made in 2020, by hand\n% 4 edges\n" + top + "\n  \n# more\n" + rest + separator + "\n\n",
        "```\n" + plain + "```\n",
    ):
        assert arcs(write(text)) == set(edges), text


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n" + lines(NUMBERS),
        "Export,,\n,,\nsource,target,note\n" + lines(NUMBERS, end=",x\n"),
        "Date:,2020-01-01\nsource,target\n" + lines(NUMBERS),
        "sep=;\n" + lines(NUMBERS, ";", ";0,5\n"),
        lines(NUMBERS, " ", " 0,5\n"),
        lines(NUMBERS, "\t", " 1\n"),
        lines(NUMBERS, " ", " # seen twice\n"),
        lines(NUMBERS, ",", " # seen twice\n"),
        "#1,4\n" + lines(NUMBERS),
        "# FromNodeId\tToNodeId\n" + lines(NUMBERS, "\t"),
        "weight,target,source\n" + lines([("1", v, u) for u, v in NUMBERS]),
        ",0,1\n" + lines([(str(i), *edge) for i, edge in enumerate(NUMBERS)]),
        "id,left,right\n" + lines([(str(i), *edge) for i, edge in enumerate(NUMBERS)]),
        '"V1" "V2"\n' + lines([(f'"{i + 1}"', *edge) for i, edge in enumerate(NUMBERS)], " "),
        "source,target\n" + lines(NUMBERS[:2]) + "source,target\n" + lines(NUMBERS[2:]),
        "source,target,weight\n1,2\n2,30,2\n30,1\n30,4\n",
    ],
)
def test_exports_of_other_programs(write, text):
    assert arcs(write(text)) == set(NUMBERS)


@pytest.mark.parametrize(
    "edges",
    [
        [("007", "7"), ("NA", "9223372036854775808")],
        [("NA", "7"), ("007", "9223372036854775808")],
        [("u", "v"), ("v", "w")],
        [("node1", "node2"), ("node3", "node4")],
        [("source", "a"), ("source", "b"), ("a", "b")],
        [("Ann Lee", "Bob Ray"), ("Bob Ray", "Cy Old")],
        [("#a", "#b"), ("#b", "#c")],
        [("x", "y"), *[(str(i), str(i + 1)) for i in range(500)], ("y", "x")],
    ],
)
def test_a_first_edge_is_not_taken_for_a_header(write, edges):
    assert arcs(write(lines(edges))) == set(edges)


@pytest.mark.parametrize("first", ["writer,reader", "source,target"])
def test_an_unclear_first_row_is_left_to_the_user(write, first):
    path = write(f"{first}\nann,bob\nbob,{'source' if 'source' in first else 'cy'}\n")
    with pytest.raises(InputError, match=r"line 1 .*--header or --no-header"):
        read_graph(path)
    assert arcs(path, header=False) - arcs(path, header=True) == {tuple(first.split(","))}


def test_an_unclear_comment_is_left_to_the_user(write):
    path = write("source,target\nann,bob\n#cy,dee\n")
    with pytest.raises(InputError, match=r"line 3 .*--no-comments"):
        read_graph(path)
    assert arcs(path, comments=False) - arcs(path, comments=True) == {("#cy", "dee")}


def test_a_commented_header_settles_the_first_row(write):
    assert arcs(write("# source target\nann bob\ncy dee\n")) == {("ann", "bob"), ("cy", "dee")}


def test_columns_separator_rows_and_encoding_can_be_chosen(write):
    path = write("junk:a:b\nyear:buyer:seller\n2020:Zoë:Al\n2021:Al:Bo\n".encode("cp1252"))
    options = {"separator": ":", "skip_rows": 1, "encoding": "cp1252"}
    assert arcs(path, columns=("Seller", "buyer"), **options) == {("Al", "Zoë"), ("Bo", "Al")}
    assert arcs(path, columns=(2, 3), **options) == {("Zoë", "Al"), ("Al", "Bo")}
    with pytest.raises(InputError, match="did you mean 'buyer'"):
        read_graph(path, columns=("byer", "seller"), **options)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("# nothing\n", "only comments"),
        ("source,target\n", "no edges"),
        ("Karate 1977\n1 2\n2 3\n", "line 1 .* --header"),
        ("3 2\n1 2 1\n2 3 1\n", "line 1 .* --skip-rows 1"),
        ("1\n2\n", "line 1 .* one column"),
        ("1,2\n2,3\n3,\n", "line 3 .* no target"),
        (",2\n2,3\n3,1\n", "line 1 .* no source"),
        ("1 2\n2 3\n\n3 4 5\n4 1\n", "line 4 .* 3 cells"),
        ("1,2\n2,3\n3\n4,1\n", "line 3 .* 1 cell"),
        ("1,2\n#N/A,3\n3,4\n4,1\n", "line 2 .* comment or data"),
        ('source,target\na,"b\nb,c\n', "line 2 .* quote"),
        ("Ann Lee Bob Ray\nAnn Roy Cy Old\n", "quotes around ids"),
        ("year,buyer,seller\n2020,a,b\n2021,b,c\n", "--columns"),
        ("source,weight\n1,2\n2,3\n", "an end of the edges is missing"),
        ("0,1,1,0\n1,0,1,0\n1,1,0,1\n", "--format incidence"),
        ("source,target,weight\n1,2,3\n2,3,4\n3,1,much\n", "weight in line 4 .* --no-weights"),
        ("source,target\nZoë,Al\n".encode("cp1252"), "line 2 .* --encoding"),
        ("source,target\n1,2\n".encode("utf-16-le"), "utf-16"),
        (b"PAR1 and nothing else", "parquet"),
    ],
)
def test_a_bad_file_gets_its_name_and_the_cause(write, content, message):
    with pytest.raises(InputError, match=f"file.txt: .*{message}"):
        read_graph(write(content))


def test_a_missing_damaged_or_foreign_file_gets_a_message(write, tmp_path):
    for path, message in [
        (tmp_path / "absent.csv", "No such file"),
        (write(gzip.compress(b"1,2\n" * 99)[:-9], "cut.csv.gz"), "cannot decompress"),
        (write("", "book.xlsx"), "as a workbook"),
        (write("", "graph.json"), "not supported"),
    ]:
        with pytest.raises(InputError, match=message):
            read_graph(path)


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("edges.csv", data)
    return buffer.getvalue()


def test_compressed_files(write):
    zstd = pa.Codec("zstd").compress
    packers = {"GZ": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped, "zst": zstd}
    for ending, pack in packers.items():
        assert arcs(write(bytes(pack(lines(NAMES).encode())), f"edges.csv.{ending}")) == set(NAMES)


def test_parquet_of_any_column_type(tmp_path):
    frame = pd.DataFrame({"to": pd.Categorical(["007", "1"]), "weight": [1.0, 2.0], "from": [1.0, 1e15]}, index=[5, 9])
    frame.to_parquet(tmp_path / "edges.parquet")
    assert arcs(tmp_path / "edges.parquet") == {("1", "007"), ("1000000000000000", "1")}
    assert read_graph(tmp_path / "edges.parquet").cleaning.weighted


@pytest.mark.parametrize(("weight", "weighted"), [("1.0", False), ("1e0", False), ("", False), ("2", True)])
def test_what_is_dropped_is_counted(write, weight, weighted):
    path = write(f"1,2,1\n2,1,1\n1,2,1\n3,3,{weight}\n")
    assert read_graph(path).cleaning == Cleaning(self_loops=1, repeated_edges=2, weighted=weighted)
    assert read_graph(path, directed=True).cleaning.repeated_edges == 1
    assert list(read_graph(path).nodes) == ["1", "2", "3"]


@pytest.mark.parametrize(("data", "weighted"), [({}, False), ({"weight": 1.0}, False), ({"a": 1, "weight": 3}, True)])
def test_edge_lists_written_by_networkx(tmp_path, data, weighted):
    nx.write_edgelist(nx.DiGraph([(*edge, data) for edge in NAMES]), tmp_path / "edges")
    assert arcs(tmp_path / "edges") == set(NAMES)
    assert read_graph(tmp_path / "edges").cleaning.weighted == weighted


def test_many_ids_are_numbered_as_pandas_numbers_them(write):
    numbers = np.random.default_rng(0).integers(0, 90_000, 200_000)
    ids = pd.Series([f"{'long-prefix/' * (number % 3)}{number}" for number in numbers])
    graph = read_graph(write("source,target\n" + lines(zip(ids[::2], ids[1::2], strict=True))), directed=True)
    codes, distinct = pd.factorize(ids)
    assert list(graph.nodes) == list(distinct)
    assert set(zip(*graph.edges(), strict=True)) == {(u, v) for u, v in codes.reshape(-1, 2) if u != v}


AWKWARD = st.text("'=+-@#%\",;|\t\n\r {}1a.é", min_size=1, max_size=5) | st.text(min_size=1).filter(
    lambda x: "\0" not in x
)


@given(st.lists(AWKWARD, min_size=2, max_size=12, unique=True), st.sampled_from(["csv", "parquet"]))
def test_any_ids_come_back_exactly(tmp_path_factory, ids, ending):
    path = tmp_path_factory.mktemp("ids") / f"edges.{ending}"
    write_table({"source": ids[:-1], "target": ids[1:]}, path)
    assert list(read_graph(path).nodes) == ids


def test_formulas_are_escaped_in_csv_only_and_numbers_never(tmp_path):
    cells = ["=1+1", "@ann", "-x", "+1+1", "'=2", "-1", "+1", "-1.5e3", "'tis"]
    write_table({"node": cells}, tmp_path / "out.csv")
    write_table({"node": cells}, tmp_path / "out.parquet")
    assert (tmp_path / "out.csv").read_text().split() == ["node", *(f"'{cell}" for cell in cells[:5]), *cells[5:]]
    assert list(pd.read_parquet(tmp_path / "out.parquet")["node"]) == cells


def test_a_file_with_bare_formulas_keeps_its_apostrophes(write):
    assert arcs(write("source,target\n=a,'=a\n")) == {("=a", "'=a")}


@pytest.mark.parametrize("note", ["one\n# two", 'say ""hi""\n% two\nthree'])
@pytest.mark.parametrize("ending", ["", "# the end\n"])
def test_a_line_inside_a_quoted_cell_is_no_comment(write, note, ending):
    graph = read_graph(write(f'# a "note"\nsource,target,note\na,b,"x"\nb,c,"{note}"\nc,d,"y"\n{ending}'))
    assert (list(graph.nodes), graph.n_edges) == (list("abcd"), 3)


@pytest.mark.parametrize("third", ["Amount", "Paid"])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (0, 1, 2, 3), (3, 2, 0, 1)])
def test_two_kinds_of_thing_are_the_ends_whatever_stands_beside_them(write, third, order):
    rows = f"Customer Product {third} Note,ann tea 1;5 new,ann jam 2;5 old,bob tea 4;125 old".split(",")
    graph = read_graph(write(lines(([row.replace(";", ",").split()[at] for at in order] for row in rows), ";")))
    assert (graph.sides.tolist(), graph.weights.tolist()) == ([0, 0, 1, 1], [1.5, 2.5, 4.125])


@pytest.mark.parametrize("header", ["no,source,target,note", "size,source,target,year"])
def test_a_row_number_or_a_year_is_no_weight(write, header):
    last = "2020" if "year" in header else "x"
    assert read_graph(write(f"{header}\n1,a,b,{last}\n2,b,c,{last}\n3,c,a,{last}\n")).weights is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
@pytest.mark.parametrize("top", ["\ufeffsource,target\r\n", '\ufeff"source","target"\n', "\ufeff"])
def test_joined_files_lose_every_byte_order_mark(write, top, encoding):
    path = write(f"{top}1,2\n2,3\n{top}3,4\n".encode(encoding))
    assert list(read_graph(path, encoding=encoding).nodes) == ["1", "2", "3", "4"]
