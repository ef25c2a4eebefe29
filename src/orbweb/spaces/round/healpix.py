"""HEALPix pixels as the cells of S²."""

from typing import Any

import numpy as np

from orbweb.arrays import Array, blocks
from orbweb.core.cells import Cells, limit_cells
from orbweb.core.fields import Field
from orbweb.core.space import Space
from orbweb.spaces.round.sphere import Sphere, degrees

PIXEL = np.sqrt(np.pi / 3)  # the width of a pixel at nside 1
EVALUATIONS = 3.2e6


class Pixels(Cells):
    """In RING order. An axial space shares each pixel's size with its opposite."""

    def __init__(self, space: Space, field: Field, resolution: float | None) -> None:
        from ducc0.healpix import Healpix_Base

        if not isinstance(space, Sphere) or space.dim != 2:
            raise ValueError(f"HEALPix maps need the 2-sphere, not {space!r}")
        width = resolution or float(np.clip(field.scale / 2, PIXEL / 256, PIXEL / 32))
        self.space, self.nside = space, 2 ** max(0, round(np.log2(PIXEL / width)))
        limit_cells(12 * self.nside**2 / 1.3, width, 2)
        self.base = Healpix_Base(self.nside, "RING")
        self.size = np.full(self.base.npix(), space.volume / self.base.npix())

    def centres(self) -> Array:
        return self.base.pix2vec(np.arange(len(self.size)))

    def count(self, points: Array, weights: Array) -> Array:
        copies = self.space.chart.copies(points)
        return np.mean([np.bincount(self.base.vec2pix(copy), weights, len(self.size)) for copy in copies], axis=0)

    def frame(self) -> Any:
        import pandas as pd

        return pd.DataFrame(dict(zip(("lon", "lat"), degrees(self.centres()), strict=True))).rename_axis("pixel")

    def mass(self, field: Field) -> Array:
        from ducc0.healpix import Healpix_Base

        coarse, split = PIXEL / self.nside / field.scale, 1
        while split < 8 * coarse and 4 * split**2 * len(self.size) <= EVALUATIONS:
            split *= 2
        if field.source is not None and split < coarse:
            drawn = self.space.chart.particles(field, np.random.default_rng(0))
            return self.count(drawn.points, drawn.weights[:, 0])
        fine, nested = (Healpix_Base(self.nside * split, "NEST"), self.base.ring2nest(np.arange(len(self.size))))
        mean = np.empty(len(self.size))
        for rows in blocks(len(mean), 2e6 / split**2):
            children = nested[rows, None] * split**2 + np.arange(split**2)
            mean[rows] = field(fine.pix2vec(children.ravel())).reshape(children.shape).mean(axis=1)
        return mean * self.size
