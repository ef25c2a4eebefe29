"""What can be checked about output files before any work, and names for them that stay distinct."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from orbweb.errors import optional
from orbweb.io.output import format_of, is_sidecar, sidecars
from orbweb.io.staging import staged, writing

LABEL_CHARACTERS = 80
LABEL_BYTES = 160  # file systems allow 255 in a name, which must hold the stem too


def _folded(name: object) -> str:
    """Windows and macOS take names that are equal in this form for one file."""
    return unicodedata.normalize("NFC", str(name)).casefold()


def check_targets(targets: Sequence[Path], inputs: Sequence[Path]) -> None:
    """Refuse to harm an input, to write one file twice, or to begin what cannot be written."""
    for target in targets:
        _check_writable(target)
        for source in inputs:
            if source.exists() and _harms(target.resolve(), source.resolve()):
                raise ValueError(
                    f"{target} is an input, or is part of one ({source}), and inputs are never overwritten. "
                    "Choose another name"
                )
    owners: dict[str, int] = {}
    for place, target in enumerate(targets):
        path = target.resolve()
        for name in [path.name, *(path.stem + ending for ending in format_of(path).sidecars)]:
            if (other := owners.setdefault(_folded(path.parent / name), place)) != place:
                raise ValueError(f"two outputs, {targets[other]} and {target}, would both write {name}")
    for target in targets:
        kind = format_of(target)
        if kind.extra:
            optional(*kind.extra)
        if kind.check_existing:
            with writing(target):
                kind.check_existing(target)


def _check_writable(target: Path) -> None:
    """By trying: permissions alone miss read-only mounts, full disks and names that are too long."""
    with staged() as stage, writing(target):
        scratch = stage(target)
        scratch.write_bytes(b"\0")
        scratch.unlink()


def _harms(target: Path, source: Path) -> bool:
    if source in target.parents or is_sidecar(target, source) or is_sidecar(source, target):
        return True
    written = [file for file in (target, *sidecars(target)) if file.exists()]
    return any(file.samefile(read) for read in (source, *sidecars(source)) if read.exists() for file in written)


def labelled_paths(path: Path, values: Iterable[str]) -> dict[str, Path]:
    """`STEM-VALUE.SUFFIX` for each value, spelled safely. Values whose names would collide are numbered."""
    labels = {
        value: re.sub(r"[^\w.-]+", "_", value)[:LABEL_CHARACTERS].encode()[:LABEL_BYTES].decode(errors="ignore")
        for value in values
    }
    wanted = set(map(_folded, labels.values()))
    taken: set[str] = set()
    paths = {}
    for value in sorted(labels, key=lambda value: (labels[value] != value, value)):  # unchanged names come first
        label = labels[value]
        number = 1
        while _folded(label) in taken or number > 1 and _folded(label) in wanted:
            number += 1
            label = f"{labels[value]}-{number}"
        taken.add(_folded(label))
        paths[value] = path.with_name(f"{path.stem}-{label}{path.suffix}")
    return paths
