"""The names under which spaces and methods are saved. The keys never change; the values are today's public names."""

import dataclasses
from typing import Any

import numpy as np

import orbweb
from orbweb.core.records import Entries, Record
from orbweb.core.space import Space
from orbweb.filters import PHI, Shape, Tabulated
from orbweb.methods.base import Method
from orbweb.methods.names import METHODS

SPACES = {
    "network": "Network",
    "graph": "Graph",
    "operator": "Operator",
    "cloud": "PointCloud",
    "circle": "Circle",
    "torus": "Torus",
    "box": "Box",
    "euclidean": "Euclidean",
    "sphere": "Sphere",
    "earth": "Earth",
    "su2": "SU2",
    "so3": "SO3",
    "mesh": "Mesh",
    "region": "Region",
    "timeline": "Timeline",
    "interval": "Interval",
    "ball": "Ball",
    "simplex": "Simplex",
    "product": "Product",
}


def _name_of(value: object, names: dict[str, str]) -> str:
    for name, public in names.items():
        if type(value).__name__ == public and type(value) is getattr(orbweb, public):
            return name
    raise ValueError(f"a model with {value!r} cannot be saved, since that is not one of orbweb's own")


def space_record(space: Space) -> Entries:
    """Spaces that are made of others have those among their entries."""
    entries = {key: space_record(value) if isinstance(value, Space) else value for key, value in space.record().items()}
    return {"kind": _name_of(space, SPACES), **entries}


def restored_space(record: Record) -> Space:
    entries = record.entries()
    for key, value in entries.items():
        if isinstance(value, dict) and "kind" in value:
            entries[key] = restored_space(record.record(key))
    kind: type[Space] = getattr(orbweb, record.choice("kind", SPACES))
    return kind.from_record(Record(entries, "the space"))


def profile_record(shape: Shape) -> Any:
    """A user's profile as its values. None for the default one."""
    return np.array(shape.values) if isinstance(shape, Tabulated) else None


def restored_profile(record: Record) -> Shape:
    if not record.has("profile"):
        return PHI
    values = record.array("profile", (None,))
    record.require(len(values) >= 4, "profile", "at least four values")
    return Tabulated(tuple(values.tolist()))


def method_record(method: Method) -> Entries:
    """The settings are the method's documented arguments."""
    name = _name_of(method, METHODS)
    settings = {field.name: getattr(method, field.name) for field in dataclasses.fields(method)}  # type: ignore[arg-type]
    if "profile" in settings:
        settings["profile"] = profile_record(settings["profile"])
    return {"name": name, "settings": settings}


def restored_method(record: Record) -> Method:
    settings = record.record("settings").entries()
    if "profile" in settings:
        settings["profile"] = restored_profile(record.record("settings"))
    return getattr(orbweb, record.choice("name", METHODS))(**settings)
