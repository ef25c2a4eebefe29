"""The default on tables, beside the best peer in peers.csv (fold = row mod 5)."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import main, table

import orbweb as ow

FOLDS = 5


def within_cells(rows, rng):
    """Each value moved within its rounding cell, so that a spike on a repeated value earns nothing."""
    steps = [next(10.0**-k for k in range(9) if np.allclose(x, x.round(k), rtol=0)) for x in rows.T]
    return rows + np.array(steps) * (rng.random(rows.shape) - 0.5)


def likelihood(data, seed):
    peers = pd.read_csv(Path(data) / "peers.csv").query("task == 'log_density'")
    results = []
    for name, own in peers.groupby("data"):
        best = own.loc[own.score.idxmax()]
        rows = pd.read_csv(Path(data) / f"tables/{name}.csv").select_dtypes("number").to_numpy(float)
        assert rows.shape == (best.n, best.dim), name
        fold, moved = np.arange(len(rows)) % FOLDS, within_cells(rows, np.random.default_rng(seed))
        start = time.process_time()
        fits = [ow.estimate(ow.Euclidean(rows.shape[1]), rows[fold != k]) for k in range(FOLDS)]
        spent = time.process_time() - start
        score = lambda x: np.concatenate([fit.logpdf(x[fold == k]) for k, fit in enumerate(fits)]).mean()  # noqa: B023
        results.append(
            {
                "table": f"{name}, {best.n:,} × {int(best.dim)}",
                "orbweb": f"{score(rows):.3f}",
                "moved within cells": f"{score(moved):.3f}",
                "best peer": f"{best.score:.3f} ({best.method})",
                "CPU s": spent,
                "peer's CPU s": best.cpu_s,
            }
        )
    table("Mean held-out log density", results)


if __name__ == "__main__":
    main(__doc__, [likelihood])
