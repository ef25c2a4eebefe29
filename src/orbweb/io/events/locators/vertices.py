"""Events at the vertices of a graph."""

import numpy as np
import pandas as pd

from orbweb.arrays import Array
from orbweb.io.cells import labels, numeric
from orbweb.io.events import choosing
from orbweb.io.events.locators.base import Locator
from orbweb.io.events.meanings import VERTEX
from orbweb.io.events.rows import CODED, Column, Rows
from orbweb.io.events.survey import Survey
from orbweb.spaces.discrete.base import Discrete


class AtVertices(Locator[Discrete]):
    """A column of the vertices' names, or of their numbers where they have none."""

    def __init__(self, survey: Survey, space: Discrete) -> None:
        super().__init__(survey, space)
        stated = choosing.stated(survey, [(VERTEX,)]) is not None
        names = choosing.stated_names(survey) if stated else choosing.remembered_names(survey)
        names = names or list(choosing.recognised(survey, [(VERTEX,)])) or survey.free
        if len(names) != 1:
            raise choosing.unclear(survey, "vertex or node")
        self.columns = [Column.of(survey, names[0], VERTEX, ".")]

    def points(self, rows: Rows) -> Array:
        column = self.columns[0]
        cells = labels(rows.cells(column.name))
        cells = cells[rows.leave_out(cells == "", "with no vertex")]
        if column.words:
            cells = cells[rows.leave_out(pd.Series(cells, dtype=str).str.lower().isin(column.words).to_numpy(), CODED)]
        vertices = getattr(self.space, "labels", None)
        if vertices is None:
            return numeric(pd.Series(cells, name=column.name), ".")
        spelled = {str(label): label for label in vertices}
        return np.fromiter((spelled.get(cell, cell) for cell in cells), object, len(cells))
