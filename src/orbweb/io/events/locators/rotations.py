"""Orientations of crystals, as Bunge's Euler angles."""

from collections import Counter
from itertools import islice

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from orbweb.arrays import Array
from orbweb.errors import reject
from orbweb.io.cells import bare_numbers, labels, numeric
from orbweb.io.events import choosing, units
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.meanings import CONFIDENCE, GRAIN, NUMBER, PHASE, PHI, PHI1, PHI2, X, Y
from orbweb.io.events.rows import Column, Rows, Tally
from orbweb.io.events.survey import Survey, listed
from orbweb.io.grains import find_grains
from orbweb.spaces.round.rotations import SO3

EULER = (PHI1, PHI, PHI2)
NO_PHASE = ("-1", "notindexed", "not indexed", "unindexed", "zero solutions")
MAYBE_NO_PHASE = ("0", "")  # EDAX numbers a scan's only phase 0, so these need angles of zero as well
UNINDEXED_ANGLE = 4 * np.pi  # what EDAX writes for all three angles
ROUNDING = 0.01
ONE_CRYSTAL = 0.9  # where one grain has this share of the pixels, the spread within it is what there is to see
SOME_ROWS = 20  # so many orientations in degrees would not all stay under 4π


class Phases:
    """Which rows are unindexed, and of which phase the others are."""

    def __init__(self, survey: Survey, angles: list[str]) -> None:
        self.angles = angles
        self.decimal = survey.decimal(angles)
        self.column = next((name for name in survey.table.columns if PHASE.is_name(name)), None)
        self.confidence = next((name for name in survey.table.columns if CONFIDENCE.is_name(name)), None)
        self.consulted = [name for name in (self.column, self.confidence) if name]

    def names(self, rows: Rows) -> Array:
        return labels(rows.cells(self.column)) if self.column else np.full(len(rows.kept), "", object)

    def leave_out_unindexed(self, rows: Rows) -> None:
        angles = np.column_stack([bare_numbers(rows.cells(name), self.decimal) for name in self.angles])
        unindexed = (np.abs(angles - UNINDEXED_ANGLE) < ROUNDING).all(axis=1)
        if self.column:
            phase = pd.Series(self.names(rows), dtype=str).str.lower()
            unindexed |= phase.isin(NO_PHASE).to_numpy()
            unindexed |= phase.isin(MAYBE_NO_PHASE).to_numpy() & (angles == 0).all(axis=1)
        if self.confidence:
            unindexed |= bare_numbers(rows.cells(self.confidence), self.decimal) == -1
        rows.leave_out(unindexed, "unindexed")

    def chosen(self, survey: Survey) -> str | None:
        """The phase that the user asked for, or else the commonest. None stands for all of them."""
        wanted = survey.settings.phase
        if wanted is not None and self.column is None:
            raise ValueError(f"--phase needs a column named phase, and {survey.table.path} has none")
        if self.column is None or wanted is None and (survey.roles.get("by") == self.column or survey.scoring):
            return None
        seen: Counter[str] = Counter()
        conditions = {condition: survey.named(condition.column) for condition in survey.settings.conditions}
        for chunk in survey.table.chunks(list(dict.fromkeys([*self.angles, *self.consulted, *conditions.values()]))):
            rows = Rows(chunk)
            for condition, name in conditions.items():
                rows.leave_out(~survey.table.explained(condition.holds, rows.cells(name), self.decimal), "")
            self.leave_out_unindexed(rows)
            seen.update(self.names(rows))
        if wanted is None:
            return max(sorted(seen), key=seen.__getitem__, default=None)
        matches = [name for name in seen if name.lower() == str(wanted).strip().lower()]
        if not matches:
            raise ValueError(f"{survey.table.path} has no phase {wanted!r}. It has {listed(sorted(seen))}")
        return matches[0]


def _locating(survey: Survey) -> list[str]:
    if (choice := choosing.stated(survey, [EULER])) is not None:
        return list(choice) or choosing.stated_names(survey)
    choice = choosing.remembered(survey, [EULER]) or choosing.recognised(survey, [EULER])
    if choice := choice or choosing.unnamed(survey, EULER):
        return list(choice)
    raise choosing.unclear(survey, "phi1,Phi,phi2")


def _pixels(survey: Survey) -> list[str]:
    """The columns x and y, if the table is a map."""
    found = [choosing.candidates(survey, axis) for axis in (X, Y)]
    return [names[0] for names in found] if all(len(names) == 1 for names in found) else []


def _symmetry(survey: Survey, phase: str | None) -> str | None:
    """What the file's header says, for that phase or for its only one."""
    phases = survey.table.phases
    return next(iter(phases.values())) if len(phases) == 1 else phases.get(phase or "")


class Orientations(Locator[SO3]):
    def __init__(self, survey: Survey, space: SO3) -> None:
        super().__init__(survey, space)
        self.takes = {"angles", "phase"}
        names = _locating(survey)
        self.phases = Phases(survey, names)
        self.consulted = self.phases.consulted
        self.phase = self.phases.chosen(survey)
        unit = self._unit(survey, names)
        self.columns = [
            Column.of(survey, name, meaning, self.phases.decimal, self._codes(survey, name, names), unit=unit)
            for name, meaning in zip(names, EULER, strict=True)
        ]
        by_phase = self.phases.column is not None and survey.roles.get("by") == self.phases.column
        self.symmetries = dict(survey.table.phases) if by_phase and space.symmetry is None else {}
        self.foreign = [name for name, group in survey.table.phases.items() if SO3(group).symmetry != space.symmetry]
        if not (survey.scoring and self.phase is None and space.symmetry):
            self.foreign = []
        self._compare_symmetries(survey)
        self.whole = len(list(islice(survey.table.chunks(names), 2))) < 2
        self.header = dict(survey.table.phases)
        mapped = "groups" not in survey.roles and not survey.scoring
        pixels = _pixels(survey) if mapped else []
        self.pixels = [Column.of(survey, name, NUMBER, survey.decimal([*names, *pixels])) for name in pixels]
        self.grain = next((name for name in survey.free if mapped and GRAIN.is_name(name)), None)
        self.consulted = [*self.consulted, *pixels, *filter(None, [self.grain])]

    @classmethod
    def space_for(cls, survey: Survey, kind: type[SO3]) -> SO3:
        phase = Phases(survey, _locating(survey)).chosen(survey) if len(survey.table.phases) > 1 else None
        return SO3(_symmetry(survey, phase))

    def _compare_symmetries(self, survey: Survey) -> None:
        header = _symmetry(survey, self.phase)
        phase = self.phase or "the crystal"
        if self.foreign:
            return
        if header and SO3(header).symmetry == self.space.symmetry:
            survey.assume(f"{phase} has the symmetry {header}, as the header says")
        elif header:
            survey.assume(f"{phase} has the symmetry {self.space.symmetry or '-1'}, though the header says {header}")
        elif self.symmetries:
            survey.assume("each phase has the symmetry that the header gives it")
        elif self.space.symmetry is None:
            survey.assume("the crystal has no symmetry (see --symmetry)")

    @staticmethod
    def _codes(survey: Survey, name: str, beside: list[str]) -> tuple[float, ...]:
        return units.codes_beyond(survey.numbers(name, beside), 360)

    def _unit(self, survey: Survey, names: list[str]) -> str:
        stated = survey.settings.angles or next(
            filter(None, (units.in_header(survey, n, units.ANGLE_UNITS) for n in names)), ""
        )
        if stated == "hours":
            raise ValueError("--angles must be degrees or radians for Euler angles")
        if stated:
            return stated
        large = False
        for chunk in survey.table.chunks(names):
            angles = np.concatenate([bare_numbers(chunk[name], self.phases.decimal) for name in names])
            angles = angles[~np.isin(angles, [*survey.numeric_codes, *units.CODES[np.abs(units.CODES) > 360]])]
            if large := bool((np.abs(angles) > UNINDEXED_ANGLE + ROUNDING).any()):
                break
        few = len(survey.table.head) < SOME_ROWS
        if not large and few and (unit := units.in_model(survey, names[0])):
            return unit
        unit = "degrees" if large or survey.is_spelled(names[0], PHI1) else "radians"
        survey.assume(f"the angles are Bunge's, in {unit} (see --angles)")
        return unit

    def points(self, rows: Rows) -> Array:
        self.phases.leave_out_unindexed(rows)
        if self.phase is not None:
            rows.leave_out(self.phases.names(rows) != self.phase, f"of phases other than {self.phase} (see --phase)")
        if self.foreign:
            rows.leave_out(np.isin(self.phases.names(rows), self.foreign), "of a phase with another symmetry")
        return rows.numbers(self.columns)

    def placed(self, points: Array, tally: Tally) -> Array:
        return self.space.check(Rotation.from_euler("ZXZ", points, degrees=True) if len(points) else points)

    def groups(self, rows: Rows, points: Array) -> Array | None:
        """The pixels of one grain are not independent. A map's own file is one chunk, so its grains are whole."""
        if not (self.pixels or self.grain):
            return None
        found = labels(rows.cells(self.grain)) if self.grain else self._grains(rows, points)
        sizes = np.bincount(pd.factorize(found)[0], minlength=1)
        if self.whole and (len(sizes) == len(found) or sizes.max() > ONE_CRYSTAL * len(found)):
            return None
        rows.tally.remarks.append(f"the pixels form {len(sizes):,} grains, each of which is one group (see --groups)")
        return found

    def _grains(self, rows: Rows, points: Array) -> Array:
        """Each is named by the line of a pixel, so that no other chunk has its name."""
        positions = np.column_stack([numeric(rows.cells(column.name), column.decimal) for column in self.pixels])
        reject(np.isnan(positions).any(axis=1), "pixels need both x and y, for their grains. See --groups")
        lines = rows.chunk.index.to_numpy()[rows.kept]
        if not len(lines):
            return lines
        symmetry = self.header if self.header and not self.phase else self.space.symmetry
        grains = find_grains(positions, self.space.export(points), symmetry, self.phases.names(rows))
        return lines[np.unique(grains, return_index=True)[1]][grains]

    def space_of(self, category: str) -> SO3:
        return SO3(self.symmetries[category]) if category in self.symmetries else self.space
