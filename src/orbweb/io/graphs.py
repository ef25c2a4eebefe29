"""Reading graphs from edge lists and GraphML."""

from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from scipy import sparse

from orbweb.arrays import Array
from orbweb.errors import RowsError, reject
from orbweb.io.cells import decimal_mark, is_numeric, labels, numeric
from orbweb.io.layout import plain
from orbweb.io.staging import PathLike, reading
from orbweb.io.tables import open_table
from orbweb.spaces.discrete.graph import Graph
from orbweb.spaces.network.space import Network

if TYPE_CHECKING:
    import networkx

SOURCES = ("source", "from", "src", "u", "start", "node1", "fromnodeid", "origin")
TARGETS = ("target", "to", "dst", "v", "end", "node2", "tonodeid", "destination")
WEIGHTS = ("weight", "w", "strength")


def read_edge_list(path: PathLike, encoding: str | None = None) -> Graph:
    """Two columns of vertex names, and perhaps a weight. An edge listed again, either way round, counts once."""
    table = open_table(path, SOURCES + TARGETS, encoding=encoding, headless=True)
    frame = pd.concat(table.chunks())
    names = table.columns
    ends = _first(names, SOURCES) + _first(names, TARGETS)
    weight = _first(names, WEIGHTS)
    numbered = names[0] == "1"
    if len(ends) < 2 and not weight and (len(names) == 2 or numbered and len(names) == 3):
        ends = names[:2]
        weight = [name for name in names[2:] if is_numeric(frame[name])]
    if len(ends) < 2 or not len(frame):
        raise ValueError(f"{path} is not an edge list: it needs rows with the columns source and target")
    pairs = np.column_stack([labels(frame[name]) for name in ends])
    worded = numbered and table.path.suffix.lower() != ".txt" and not is_numeric(frame.iloc[:1, 0])
    if worded and len(pairs) > 1 and not np.isin(pairs[0], pairs[1:]).any():
        raise ValueError(
            f"{path}: {', '.join(pairs[0])} could be a header or an edge. Head the columns source and target"
        )
    try:
        reject((pairs == "").any(axis=1), "an edge needs both of its ends")
        reject(_struck_out(pairs), "a # before a vertex could mark a comment", advice="Delete the row, or the #")
        weights = numeric(frame[weight[0]], decimal_mark(table, weight)) if weight else np.ones(len(pairs))
        reject(~(weights >= 0), "weights must be given, and not negative", weights)
        codes, vertices = pd.factorize(pairs.ravel())
        edges = pd.DataFrame(np.sort(codes.reshape(-1, 2), axis=1)).assign(weight=weights)
        clash = edges.groupby([0, 1]).weight.transform("nunique").to_numpy() > 1
        reject(clash, "an edge is listed with different weights", weights, "Keep one row for each edge")
    except RowsError as error:
        raise ValueError(f"{path}: {error.describe(frame.index, table.noun)}") from None
    edges = edges.drop_duplicates()
    half = sparse.csr_array((edges.weight, (edges[0], edges[1])), (len(vertices),) * 2)
    return Graph(half + half.T, labels=vertices.tolist())


def _struck_out(pairs: Array) -> Array:
    """The edges whose source is a # and a space before the name of another vertex."""
    sources = pd.Series(pairs[:, 0], dtype=str)
    return (sources.str.startswith("# ") & sources.str[2:].isin(pairs.ravel())).to_numpy()


def _first(names: list[str], wanted: tuple[str, ...]) -> list[str]:
    return [name for name in names if plain(name) in wanted][:1]


def read_graphml(path: PathLike, **options: object) -> Graph | Network:
    """A street network if the graph has a CRS, as OSMnx saves it, and otherwise a plain graph."""
    import networkx as nx
    import shapely

    with reading(path, "GraphML") as found:
        g = nx.read_graphml(found)
        _fill_defaults(g, found)
    if "crs" not in g.graph:
        if g.is_directed():
            raise ValueError(f'{path} is a directed graph. To ignore direction, save it with edgedefault="undirected"')
        weight = next((name for *_, data in g.edges(data=True) for name in data if plain(name) == "weight"), None)
        with reading(path, "GraphML"):
            for *_, data in g.edges(data=True):
                if weight in data:
                    data[weight] = float(data[weight])  # it may be declared as text
        return Graph.from_networkx(g, weight)
    for *_, data in g.edges(data=True):
        if "geometry" in data:
            data["geometry"] = shapely.from_wkt(data["geometry"])
    return Network.from_networkx(g, **options)


def _fill_defaults(g: "networkx.Graph", path: Path) -> None:
    """Give nodes and edges the values that their keys declare as defaults, which NetworkX leaves out."""
    from networkx.readwrite.graphml import GraphMLReader

    with path.open("rb") as file:
        for _, element in ElementTree.iterparse(file, ["start"]):
            if element.tag.endswith("graphml"):
                root = element
            elif element.tag.endswith("graph"):
                break  # the keys come first
    keys, defaults = GraphMLReader().find_graphml_keys(root)
    for key, value in defaults.items():
        scope = keys[key]["for"] or "all"
        nodes = g.nodes(data=True) if scope in ("node", "all") else ()
        edges = g.edges(data=True) if scope in ("edge", "all") else ()
        for *_, data in chain(nodes, edges):
            data.setdefault(keys[key]["name"], value)
