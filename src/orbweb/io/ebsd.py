"""Orientation maps in EDAX's .ang and Oxford's .ctf formats."""

import re
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from orbweb.arrays import Array
from orbweb.io.layout import plain
from orbweb.io.text import open_text
from orbweb.spaces.round.rotations import SO3

NOT_INDEXED = "notIndexed"
EULER = ["phi1", "Phi", "phi2"]
ANG_COLUMNS = [*EULER, "x", "y", "iq", "ci", "phase", "sem", "fit"]
CTF_COLUMNS = {"phase": "phase", "x": "x", "y": "y", "z": "z", "euler1": "phi1", "euler2": "Phi", "euler3": "phi2"}
# EDAX's codes, where they are not the name of a point group.
ANG_GROUPS = {"43": "m-3m", "62": "6/mmm", "42": "4/mmm", "22": "mmm", "20": "2/m"}
# Oxford numbers the Laue groups from 1.
CTF_GROUPS = ("-1", "2/m", "mmm", "4/m", "4/mmm", "-3", "-3m", "6/m", "6/mmm", "m-3", "m-3m")
# The trigonal space groups whose two-fold axes lie along a*, not along a.
TWOFOLD_ALONG_A_STAR = (149, 151, 153, 157, 159, 162, 163)
ANG_UNINDEXED = 4 * np.pi  # EDAX's angles for a pixel that it could not index
ROUNDING = 0.01  # more than printing changes any angle


@dataclass(frozen=True)
class Phase:
    name: str
    group: str
    turn: Rotation  # from orbweb's crystal axes to the vendor's


@dataclass(frozen=True)
class Scan:
    """The pixels, indexed by their lines, with the columns' units and each phase's Laue group."""

    pixels: pd.DataFrame
    units: dict[str, str]
    phases: dict[str, str]


def read_ang(path: Path, encoding: str) -> Scan:
    with open_text(path, encoding) as file:
        lines = (line.lstrip("\ufeff").strip() for line in file)
        header = list(takewhile(lambda line: line.startswith("#") or not line, lines))
    phases = _ang_phases(header)
    cells = _cells(path, encoding, len(header), ".")
    cells.columns = _ang_names(header, cells.shape[1])
    if "sem" in cells and cells.phase.dtype.kind == "f" and (cells.phase % 1 > 0).any():
        cells = cells.rename(columns={"phase": "fit", "sem": "phase", "fit": "sem"})  # some versions' order
    pixels = _checked(cells if "phase" in cells else cells.assign(phase=0))
    angles = pixels[EULER].to_numpy()
    confidence = pixels.ci.to_numpy() if "ci" in pixels else np.ones(len(pixels))
    failed = (np.abs(angles - ANG_UNINDEXED) < ROUNDING).all(axis=1) | (confidence == -1)
    failed |= (angles == 0).all(axis=1) & (confidence <= 0)
    numbers = pixels.phase.to_numpy(int)
    if len(phases) == 1 and not (numbers[~failed] > 0).any():
        phases = {0: next(iter(phases.values()))}  # the pixels of a lone phase are numbered 0
    failed |= (numbers < 0) | (numbers == 0) & (0 not in phases)
    in_degrees = (np.abs(angles[~failed]) > ANG_UNINDEXED + ROUNDING).any()
    return _scan(pixels, phases, failed, bool(in_degrees))


def _ang_names(header: list[str], width: int) -> list[str]:
    """The usual columns, then any further ones, which newer files name."""
    listed = next((line.partition(":")[2].split(",") for line in header if "COLUMN_HEADERS:" in line), [])
    further = [name.strip() for name in listed] if len(listed) == width else [f"column {i + 1}" for i in range(width)]
    return (ANG_COLUMNS + further[len(ANG_COLUMNS) :])[:width]


def _ang_phases(header: list[str]) -> dict[int, Phase]:
    records: list[dict[str, str]] = []
    for line in header:
        entry = re.fullmatch(
            r"#\s*(Phase(?=:?\s+\d+$)|MaterialName|Formula|Symmetry|LatticeConstants)\b:?\s*(.*)", line
        )
        if entry:
            if not records or entry[1] in records[-1]:
                records.append({})
            records[-1][entry[1]] = entry[2]
    phases = {}
    for place, record in enumerate(records, 1):
        number = int(record.get("Phase", place))
        if "Symmetry" not in record:
            raise ValueError(f"its header gives no symmetry for phase {number}")
        code = record["Symmetry"]
        group = str(SO3(ANG_GROUPS.get(code, code)).symmetry)
        corners = [float(angle) for angle in record.get("LatticeConstants", "").split()[3:6]]
        turn = _monoclinic_turn(corners, "b" if code == "20" else "c") if group == "2/m" else Rotation.identity()
        phases[number] = Phase(record.get("MaterialName") or record.get("Formula", ""), group, turn)
    if not phases:
        raise ValueError("its header names no phase")
    return phases


def read_ctf(path: Path, encoding: str) -> Scan:
    header = []
    with open_text(path, encoding) as file:
        for line in file:
            header.append(line.strip())
            if re.match(r"Phase\s+X\s+Y\s", line, re.IGNORECASE):
                break
        else:
            raise ValueError("no line names the columns Phase, X and Y")
        decimal = "," if "," in file.read(2**16) else "."  # the software follows the computer's region
    phases = _ctf_phases(header)
    cells = _cells(path, encoding, len(header), decimal)
    titles = header[-1].split("\t" if "\t" in header[-1] else None)
    if len(titles) != cells.shape[1]:
        raise ValueError(f"line {cells.index[0]} has {cells.shape[1]} cells, but the header has {len(titles)}")
    pixels = _checked(cells.set_axis([CTF_COLUMNS.get(plain(title), title) for title in titles], axis=1))
    in_radians = "z" in pixels and pixels[EULER].max(axis=None) < 2 * np.pi + ROUNDING  # as in some 3-D maps
    return _scan(pixels, phases, pixels.phase.to_numpy() <= 0, not in_radians)


def _ctf_phases(header: list[str]) -> dict[int, Phase]:
    records = [line.split("\t") for line in header if re.match(r"([\d.,]+;){2}[\d.,]+\t", line)]
    phases = {}
    for number, (_, angles, name, laue, *rest) in enumerate(records, 1):
        if not 1 <= int(laue) <= len(CTF_GROUPS):
            raise ValueError(f"phase {name} has the unknown Laue group {laue}")
        group = CTF_GROUPS[int(laue) - 1]
        turn = Rotation.identity()
        if group == "2/m":
            turn = _monoclinic_turn([float(angle) for angle in angles.replace(",", ".").split(";")], "b")
        elif group.startswith(("-3", "6")) and not (rest and rest[0] in map(str, TWOFOLD_ALONG_A_STAR)):
            turn = Rotation.from_euler("z", -30, degrees=True)  # Oxford's x is a*, which is 30° past a
        phases[number] = Phase(name.strip(), group, turn)
    if not phases:
        raise ValueError("its header names no phase")
    return phases


def _monoclinic_turn(corners: list[float], usual: str) -> Rotation:
    """The turn that takes z to the two-fold axis, which faces the cell's one oblique angle."""
    axis = next((axis for axis, angle in zip("abc", corners, strict=False) if abs(angle - 90) > ROUNDING), usual)
    return Rotation.from_rotvec({"a": [0, 90, 0], "b": [-90, 0, 0], "c": [0, 0, 0]}[axis], degrees=True)


def _cells(path: Path, encoding: str, skip: int, decimal: str) -> pd.DataFrame:
    """The lines below the header, indexed by their numbers."""
    with open_text(path, encoding) as file:
        for _ in range(skip):
            file.readline()
        try:
            cells = pd.read_csv(file, sep=r"\s+", decimal=decimal, header=None, skip_blank_lines=False)
        except pd.errors.EmptyDataError:
            raise ValueError("it has no pixels") from None
    return cells.set_axis(cells.index + skip + 1).dropna(how="all")


def _checked(cells: pd.DataFrame) -> pd.DataFrame:
    """The cells, with numbers in the columns that every map needs, and those first."""
    needed = ["x", "y", *EULER, "phase"]
    if missing := [name for name in needed if name not in cells]:
        raise ValueError(f"it has no column for {', '.join(missing)}")
    numbers = cells[needed].apply(pd.to_numeric, errors="coerce").astype(float)
    if (bad := ~np.isfinite(numbers).all(axis=1)).any():
        raise ValueError(f"line {bad.idxmax()} needs numbers for its place, angles and phase")
    return numbers.join(cells.drop(columns=needed))


def _scan(pixels: pd.DataFrame, phases: dict[int, Phase], failed: Array, in_degrees: bool) -> Scan:
    """Name each pixel's phase, and turn its orientation into orbweb's crystal axes."""
    numbers = pixels.phase.to_numpy(int)
    if (unknown := ~failed & ~np.isin(numbers, list(phases))).any():
        raise ValueError(f"line {pixels.index[unknown][0]} has phase {numbers[unknown][0]}, which the header lacks")
    uses = Counter(phase.name for phase in phases.values())
    angles = pixels[EULER].to_numpy(copy=True)
    names = np.full(len(pixels), NOT_INDEXED, object)
    groups = {}
    for number, phase in sorted(phases.items()):
        name = phase.name if phase.name and uses[phase.name] == 1 else f"{phase.name or 'phase'} {number}"
        groups[name] = phase.group
        rows = ~failed & (numbers == number)
        names[rows] = name
        if rows.any() and phase.turn.magnitude():
            angles[rows] = _turned(angles[rows], phase.turn, in_degrees)
    pixels = pixels.assign(**dict(zip(EULER, angles.T, strict=True)), phase=names)
    return Scan(pixels, dict.fromkeys(EULER, "degrees" if in_degrees else "radians"), groups)


def _turned(angles: Array, turn: Rotation, in_degrees: bool) -> Array:
    about = turn.as_rotvec(degrees=in_degrees)
    if about[:2].any():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Gimbal lock")  # the angles still give the right rotation
            angles = (Rotation.from_euler("ZXZ", angles, degrees=in_degrees) * turn).as_euler("ZXZ", degrees=in_degrees)
    else:
        angles = angles + about  # only phi2 changes, so rounded angles stay rounded
    return angles.round(10) % (360 if in_degrees else 2 * np.pi)


READERS = {".ang": read_ang, ".ctf": read_ctf}
