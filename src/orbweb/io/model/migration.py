"""From format versions 1 and 2, which stored objects by class and attribute, to today's records.

This is the only module that knows those names, and the node layouts that those classes implied.
"""

import math
from typing import Any

import numpy as np

from orbweb.arrays import Array
from orbweb.core.records import Entries
from orbweb.io.model.archive import CELL, Members

Old = dict[str, Any]  # an object's attributes, with its class under "class"

FLAT = {"Circle": "circle", "Torus": "torus", "Box": "box", "Euclidean": "euclidean"}
METHODS = {
    "Auto": "auto",
    "Heat": "heat",
    "LittlewoodPaley": "littlewood-paley",
    "Series": "series",
    "Lepski": "lepski",
    "Needlet": "needlet",
    "Bayes": "bayes",
}
FILTERS = {"Gaussian": "heat", "Sharp": "series", "Phi": "littlewood-paley", "Tabulated": "littlewood-paley"}


def migrated(header: Entries, members: Members) -> Entries:
    density = _Objects(header["objects"], members).decode(header["root"])
    fit = density["fit"]
    domain = fit.get("domain") or density["source"]["space"]
    terms = fit["field"]["terms"] if fit["field"]["class"] == "Mixture" else [(1.0, fit["field"])]
    return {
        "kind": "density",
        "space": _space(density["space"]),
        "domain": _space(domain) if domain["class"] in FLAT else None,
        "naming": {},
        "events": _events(density["source"]),
        "method": _method(density["method"]),
        "estimate": {
            "terms": [{"weight": weight, **_term(part, members)} for weight, part in terms],
            "bandwidth": fit["scale"],
            "log_bandwidth": fit["local"] and _term(fit["local"], members),
            "shares": fit["shares"],
            "notes": fit["notes"],
            "posterior": _posterior(fit["recipe"]),
        },
    }


class _Objects:
    """The header's list of objects, in which each refers only to earlier ones."""

    def __init__(self, descriptions: list[Entries], members: Members) -> None:
        self.members = members
        self.objects: list[Any] = []
        for description in descriptions:
            self.objects.append(self._build(description))

    def decode(self, value: Any) -> Any:
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"dict": entries}:
                return {name: self.decode(item) for name, item in entries.items()}
            case {"ref": index}:
                return self.objects[index]
            case {"float": text}:
                return float(text)
            case {"tuple": items}:
                return tuple(self.decode(items))
        return value

    def _build(self, description: Entries) -> Any:
        match description:
            case {"class": name, "state": state}:
                return {"class": name, **self.decode(state)}
            case {"sparse": parts, "shape": shape}:
                data, indices, starts = self.decode(parts)
                return self.members.matrix(data, indices, starts, self.decode(shape))
            case {"array": name}:
                return self.members.array(name)
            case {"wkb": list(texts)}:
                return self.members.decode([{"$wkb": text} for text in texts])
            case {"wkb": text}:
                return self.members.decode({"$wkb": text})
        levels, names = self.decode(description["names"])
        return self.members.table(description["table"][0], description["table"][1], levels, names)


def _pick(old: Old, *names: str) -> Entries:
    return {name: old[name] for name in names}


def _space(old: Old) -> Entries:
    match old["class"]:
        case "Network":
            return {"kind": "network", **_on_ground(old), **_streets(old)}
        case "Region":
            return {"kind": "region", **_on_ground(old), **_pick(old, "shapes", "outline")}
        case "Mesh":
            return {"kind": "mesh", **_pick(old, "vertices", "faces", "max_distance")}
        case "Graph":
            return {"kind": "graph", **_nodes(old), "dim": old["given_dim"], **_pick(old, "labels", "positions")}
        case "Operator":
            return {"kind": "operator", **_nodes(old), "dim": old["dim"]}
        case "PointCloud":
            return {
                "kind": "cloud",
                **_nodes(old),
                **_pick(old, "dim", "node", "gaps"),
                "positions": old.get("positions"),
            }
        case "Sphere":
            return {"kind": "sphere", **_pick(old, "dim", "axial")}
        case "SO3":
            return {"kind": "so3", "symmetry": old["symmetry"]}
        case "SU2":
            return {"kind": "su2"}
    window = {"span": old["window"], **_pick(old, "room", "stretch", "scaled")}
    return {"kind": FLAT[old["class"]], **_pick(old, "low", "high"), "window": window}


def _nodes(old: Old) -> Entries:
    return {"links": old["grid"]["links"], "mass": old["grid"]["weights"]}


def _on_ground(old: Old) -> Entries:
    ground = {"plane": old["ground"]["local"], **_pick(old["ground"], "crs", "unit", "metres")}
    return {"ground": ground, **_pick(old, "table", "max_distance")}


def _streets(old: Old) -> Entries:
    """Only the kept segments had vertices. The others become points, or as many copies as were counted."""
    kept = old["kept"]
    vertices = np.zeros((len(kept), 2), np.int64)
    vertices[kept] = old["vertices"]
    vertices[np.flatnonzero(~kept)[::-1][: old["repeated"]]] = old["vertices"][0]
    names = "segments", "row", "tolerance", "segment_length", "kept", "ends", "length", "chain", "offsets"
    return {"vertices": vertices, **_pick(old, *names)}


def _events(old: Old) -> Entries:
    totals = _pick(old, "count", "total", "seed")
    if old["class"] == "InMemory":
        return {"kind": "rows", **totals, **_pick(old["events"], "points", "weights", "counts", "groups")}
    if not old["found"]:
        return {"kind": "totals", **totals}
    sample = old["found"][0][0]
    return {"kind": "bins", **totals, "batches": sample["table"], **_pick(sample, "points", "effective", "finest")}


def _profile(shape: Old) -> Array | None:
    return np.array(shape["values"], float) if shape["class"] == "Tabulated" else None


def _method(old: Old) -> Entries:
    settings = {name: _profile(value) if name == "profile" else value for name, value in old.items() if name != "class"}
    return {"name": METHODS[old["class"]], "settings": settings}


def _posterior(recipe: Old) -> Entries | None:
    if recipe["class"] != "Posterior":
        return None
    sigma, evidence = np.array([(mode["sigma"], mode["evidence"]) for mode in recipe["modes"]], float).T
    weights = np.exp(evidence - evidence.max())
    return {"time": sigma**2 / 2, "probability": weights / weights.sum()}


def _term(old: Old, members: Members) -> Entries:
    match old["class"]:
        case "Reference":
            return {"kind": "reference"}
        case "Gridded":
            return {"kind": "nodal", "signed": old["signed"], **_layout(old["grid"], old["values"][:, 0], members)}
        case "Clipped":
            support = old["support"] and np.array(old["support"])
            return _term(old["field"], members) | {"cut": float(old["level"][0]), "support": support}
    shape = old["g"]["shape"]
    kernel = {"filter": FILTERS[shape["class"]], "profile": _profile(shape), "bandwidth": old["g"]["scale"]}
    members.charge(old["source"]["points"].nbytes)
    return {"kind": "kernel", **kernel, "points": old["source"]["points"], "masses": old["source"]["weights"][:, 0]}


def _layout(grid: Old, values: Array, members: Members) -> Entries:
    members.charge(CELL * len(values))
    match grid["class"]:
        case "MergedGrid":
            for lift in reversed(grid["lifts"]):
                values = lift @ values
            return _layout(grid["fine"], values, members)
        case "NodeGrid":
            return {"layout": "nodes", "values": values}
        case "NetworkGrid":
            return {"layout": "chains", "scale": grid["scale"], "elements": grid["count"], "values": values}
        case "Triangulation":
            return {"layout": "triangles", **_pick(grid, "points", "faces"), "values": values}
    if min(grid["shape"]) < 1 or math.prod(grid["shape"]) != len(values):
        raise ValueError("a grid's shape does not match its values")
    axes = _flat_axes(grid) if grid["class"] == "FlatGrid" else _round_axes(grid)
    return {"layout": "tensor", "scale": grid["scale"], "axes": axes, "values": values}


def _flat_axes(grid: Old) -> list[Entries]:
    """Nodes began at the start of a period, or half a step from a wall."""
    ends, shift = ("wrap", 0.0) if grid["space"]["periodic"] else ("mirror", 0.5)
    sides = zip(grid["low"], grid["high"], grid["shape"], strict=True)
    return [{"nodes": low + (high - low) / n * (np.arange(n) + shift), "ends": ends} for low, high, n in sides]


def _round_axes(grid: Old) -> list[Entries]:
    """Gauss's nodes along polar angles, and even ones around turns. The last covered one repeat of a symmetry."""
    from scipy.special import roots_gegenbauer

    space = grid["space"]
    dim = space["dim"]
    polar = 1 if dim == 3 else dim - 1
    axes: list[Entries] = []
    for axis, count in enumerate(grid["shape"]):
        if axis < polar:
            side = space["radius"] / 2 if dim == 3 else 1
            roots = roots_gegenbauer(count, 0.5 if dim == 3 else (dim - 1 - axis) / 2)[0]
            axes.append({"nodes": np.arccos(roots[::-1]) * side, "ends": "open"})
        else:
            repeats = len(space["group"]) // grid["copies"] if axis == dim - 1 else 1
            axes.append({"nodes": 2 * np.pi / repeats / count * np.arange(count), "ends": "wrap"})
    return axes
