"""The default on the simplex, beside the two kernels that are usual there, each tuned with hindsight."""

from pathlib import Path

import numpy as np
import pandas as pd
from harness import best_time, isolated, main, table
from scipy.special import gammaln, logsumexp

import orbweb as ow

FOLDS = 5
ZERO = 5e-4  # what the peers put in place of a zero: half the step of data in tenths of a per cent


def log_ratio_kernel(train, test, factor):
    """A Gaussian on additive log-ratios, shaped like their covariance, with the Jacobian back to shares."""
    a, b = (np.log(x[:, :-1] / x[:, -1:]) for x in (train, test))
    root = np.linalg.cholesky(factor**2 * np.cov(a.T))
    a, b = (np.linalg.solve(root, x.T).T for x in (a, b))
    log = logsumexp(-0.5 * ((b[:, None] - a) ** 2).sum(axis=2), axis=1) - np.log(len(a))
    return log - np.log(np.sqrt(2 * np.pi) * root.diagonal()).sum() - np.log(test).sum(axis=1)


def dirichlet_kernel(train, test, factor):
    """Aitchison and Lauder's: a Dirichlet density with its mode at each event."""
    alpha = 1 + 10 * train / factor**2
    log = np.log(test) @ (alpha - 1).T + gammaln(alpha.sum(axis=1)) - gammaln(alpha).sum(axis=1)
    return logsumexp(log, axis=1) - np.log(len(train))


def scores(splits):
    """Mean held-out log densities. Every estimator is scored at the same points, with zeros replaced."""
    whole = lambda x: np.maximum(x, ZERO) / np.maximum(x, ZERO).sum(axis=1, keepdims=True)
    space = ow.Simplex(splits[0][0].shape[1])
    row = {"orbweb": np.concatenate([ow.estimate(space, a).logpdf(whole(b)) for a, b in splits]).mean()}
    for name, kernel in (("log-ratio kernel", log_ratio_kernel), ("Dirichlet kernel", dirichlet_kernel)):
        row[name] = max(
            np.concatenate([kernel(whole(a), whole(b), factor) for a, b in splits]).mean()
            for factor in np.geomspace(0.08, 1.5, 16)
        )
    return {name: f"{value:.3f}" for name, value in row.items()}


def likelihood(data, seed):
    soil = pd.read_csv(Path(data) / "tables/gemas_soil.csv").select_dtypes("number").to_numpy()[:, -3:]
    soil, fold = soil / soil.sum(axis=1, keepdims=True), np.arange(len(soil)) % FOLDS
    rows = [{"data": "gemas_soil", **scores([(soil[fold != k], soil[fold == k]) for k in range(FOLDS)])}]
    rng = np.random.default_rng(seed)
    for parts, n in ((3, 300), (3, 2000), (4, 1000)):
        splits = []
        for _ in range(6):
            alpha = 1 + rng.dirichlet(np.ones(parts), 3) * np.exp(rng.uniform(np.log(8), np.log(120), (3, 1)))
            amounts = rng.gamma(alpha[rng.integers(3, size=n + 600)])
            splits.append(np.split(amounts / amounts.sum(axis=1, keepdims=True), [n]))
        rows.append({"data": f"Dirichlet mixtures, {parts} parts, n = {n:,}", **scores(splits)})
    table("Mean held-out log density", rows)


def _million(seed):
    space = ow.Simplex(3)
    events, places = np.random.default_rng(seed).dirichlet([2, 5, 3], 10**6), space.uniform(10_000)
    return best_time(lambda: ow.estimate(space, events, ow.Heat(0.03)).pdf(places))


def speed(data, seed):
    seconds, memory = isolated(_million, seed)
    table("10⁶ compositions of three parts, Heat(0.03), at 10⁴ places", [{"seconds": seconds, "peak MB": memory}])


if __name__ == "__main__":
    main(__doc__, [likelihood, speed])
