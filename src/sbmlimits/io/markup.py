"""GML, GraphML, GEXF and Pajek: formats that list their nodes, with attributes, and state their direction."""

import io
import re
import warnings
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
lazy import networkx

from sbmlimits.errors import InputError
from sbmlimits.graphs.graph import Graph
from sbmlimits.io.convert import from_networkx
from sbmlimits.io.matrices import MAX_DECLARED_NODES
from sbmlimits.io.options import Reading, Row, question

# What may stand before a GML file's graph: blanks, comments, and keys with a value.
GML_START = re.compile(rb'(?:\s|#[^\r\n]*+|(?!graph\b)\w++\s++(?:"[^"]*+"|[-+.\w]++)){0,200}+graph\s*\[')
# Numbers that igraph writes, and that networkx would take for something else.
_GML_NUMBER = re.compile(
    rb'"[^"]*"|(?<=\s)([-+]?\d+)([eE][-+]?\d+)(?=[\s\]])|(?<=\w )([-+]?(?:NaN|Inf|nan|inf))(?=[\s\]])'
)
_GEXF = "http://www.gexf.net/1.2draft"
_FAULTS = (AttributeError, TypeError, ValueError, LookupError, RecursionError, ElementTree.ParseError)
_MIXED = ("it mixes directed and undirected edges", "--no-directed to ignore all directions")


def read_gml(text: bytes, reading: Reading) -> Graph:
    text = _GML_NUMBER.sub(lambda m: m[1] + b".0" + m[2] if m[1] else m[3].upper() if m[3] else m[0], text)
    start = GML_START.match(text)
    if start is None:
        raise InputError("cannot read it as GML: it does not begin with 'graph ['")
    # Without this key, networkx refuses a repeated edge.
    lines = (text[: start.end()] + b" multigraph 1 " + text[start.end() :]).splitlines()
    try:
        network = networkx.parse_gml([line.decode().rstrip() or " " for line in lines], label=None)
    except (networkx.NetworkXError, *_FAULTS) as error:
        cause = re.sub(r"at \((\d+), \d+\)", r"on line \1", str(error))
        raise InputError(f"cannot read it as GML: {cause}") from None
    return _under_text_ids(from_networkx(network, reading))


def _under_text_ids(graph: Graph) -> Graph:
    ids = pd.Index([str(node) for node in graph.nodes], dtype=str)
    if ids.has_duplicates:
        raise InputError(f"two nodes have the id {ids[ids.duplicated()][0]}")
    return graph.changed(nodes=ids, attributes={"id": ids.to_numpy(), **graph.attributes})


def read_xml(data: bytes, reading: Reading) -> Graph:
    """GraphML or GEXF. `directed` counts only if the file states no direction."""
    name = "GEXF" if reading.format == "gexf" else "GraphML"
    try:
        root = _checked_tree(data, name, reading)
        with warnings.catch_warnings(action="ignore"):
            source = io.BytesIO(ElementTree.tostring(root))
            network = (
                networkx.read_gexf(source) if name == "GEXF" else networkx.read_graphml(source, force_multigraph=True)
            )
    except InputError:
        raise
    except (networkx.NetworkXError, *_FAULTS) as error:
        raise InputError(f"cannot read it as {name}: {error}") from None
    drawn: set[str] = set()
    for kind, records in (
        ("node", network.nodes.values()),
        ("edge", (record for *_, record in network.edges(data=True))),
    ):
        for record in records:
            record.update({**network.graph.get(f"{kind}_default", {}), **record})
            drawn |= record.pop("viz", {}).keys()
    reading.pass_over("drawing", sorted(drawn))
    graph = from_networkx(network, reading)
    return _under_text_ids(graph) if name == "GEXF" else graph


def _checked_tree(data: bytes, name: str, reading: Reading) -> Any:
    """Refuses what networkx would pass in silence, and puts the rest in the one dialect that it reads."""
    root, gexf = ElementTree.fromstring(data), name == "GEXF"
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise InputError(f"it holds {len(graphs)} {name} graphs; exactly one is needed")
    if root.find(".//{*}hyperedge") is not None:
        raise InputError("it has hyperedges, which a block model of pairs cannot describe")
    nodes, edges = graphs[0].findall(".//{*}node"), graphs[0].findall(".//{*}edge")
    ids = pd.Index([node.get("id") for node in nodes])
    ends = {edge.get(end) for edge in edges for end in ("source", "target")}
    if ids.has_duplicates or ids.hasnans or None in ends:
        raise InputError(
            f"two nodes have the id {ids[ids.duplicated()][0]!r}" if ids.has_duplicates else "an id is missing"
        )
    for end in sorted(map(str, ends.difference(ids))) if len(ids) else ():
        raise InputError(f"an edge names the node {end!r}, which the file does not declare")
    of_graph, of_edge = ("defaultedgetype", "type") if gexf else ("edgedefault", "directed")
    default = graphs[0].get(of_graph, "directed" if reading.directed else "undirected")
    directions = {edge.attrib.pop(of_edge, default).lower() in ("true", "1", "directed") for edge in edges}
    if len(directions) > 1 and reading.directed is not False:
        raise question(*_MIXED)
    graphs[0].set(of_graph, "directed" if all(directions or {default == "directed"}) else "undirected")
    if not gexf:  # the nodes of groups, which networkx would leave out
        graphs[0][:] = [*nodes, *edges]
    for element in root.iter():
        tag = element.tag.rpartition("}")[2]
        element.tag = f"{{{_GEXF if gexf else 'http://graphml.graphdrawing.org/xmlns'}}}{tag}"
        element[:] = [
            child
            for child in element
            if tag not in ("node", "data") or not child.tag.endswith(("graph", "Node", "Edge"))
        ]
        element.text = element.text and element.text.strip()
        if tag == "edge":
            element.attrib.pop("id", None)
        if tag == "key":
            element.attrib.setdefault("attr.name", element.get("yfiles.type", element.get("id", "")))
        if tag == "attribute" and element.get("type") not in ("integer", "long", "float", "double", "boolean"):
            element.set("type", "string")
    return root


def read_pajek(text: bytes, reading: Reading) -> Graph:
    """networkx reads neither lists nor two modes, and merges vertices that share a label."""
    section, sizes, labels, directions, matrix_row = "", [0], {}, set(), 0
    links: list[tuple[int, int, float]] = []
    for number, line in enumerate(text.decode().splitlines(), start=1):
        cells = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', line)]
        if not cells or cells[0].startswith("%"):
            continue
        try:
            if line.lstrip().startswith("*"):
                section, matrix_row = cells[0].lower(), 0
                if section in ("*partition", "*vector", "*permutation", "*cluster") or (
                    section == "*network" and links
                ):
                    reading.pass_over("the rest of the project", [f"from line {number}"])
                    break
                sizes = [int(cell) for cell in cells[1:3]] if section == "*vertices" else sizes
            elif section == "*vertices":
                labels[int(cells[0])] = cells[1] if len(cells) > 1 else None
            elif section in ("*edges", "*arcs"):
                weighted = len(cells) > 2 and not cells[2][:1].isalpha()
                links.append((int(cells[0]), int(cells[1]), float(cells[2]) if weighted else 1.0))
            elif section in ("*edgeslist", "*arcslist"):
                links += [(int(cells[0]), int(cell), 1.0) for cell in cells[1:]]
            elif section == "*matrix":
                matrix_row, first = matrix_row + 1, 1 + sum(sizes[1:])
                links += [(matrix_row, at, float(cell)) for at, cell in enumerate(cells, first) if float(cell)]
            else:
                raise ValueError
        except ValueError, IndexError:
            raise InputError(f"cannot read {Row(number, cells)} as Pajek, under {section or 'no heading'}") from None
        if section.startswith(("*edges", "*arcs")) and not line.lstrip().startswith("*"):
            directions.add(section.startswith("*arcs"))
    if len(directions) > 1 and reading.directed is not False:
        raise question(*_MIXED)
    if not sizes or not 0 < sizes[0] <= MAX_DECLARED_NODES:
        raise InputError(f"a Pajek file begins with *Vertices and their number, from 1 to {MAX_DECLARED_NODES:,}")
    sources, targets, weights = np.array(links).reshape(-1, 3).T
    directed = all(directions) if directions else set(links) != {(v, u, w) for u, v, w in links} and len(sizes) == 1
    ids = pd.RangeIndex(1, sizes[0] + 1).astype(str)
    graph = Graph.from_edges(sources - 1, targets - 1, ids, directed, weights if reading.weights else None)
    names = {"label": np.array([labels.get(node) for node in range(1, len(ids) + 1)], object)} if labels else {}
    graph = graph.changed(attributes={"id": ids.to_numpy(), **names})
    return (
        graph.with_sides(np.arange(len(ids)) >= sizes[1])
        if len(sizes) > 1 and reading.bipartite is not False
        else graph
    )
