"""Reproduce the theorems, and write docs/theorems.md with its pictures. Usage: python benchmarks/theorems.py"""

import contextlib
import io
from pathlib import Path

import matplotlib
import numpy as np
from harness import table

import orbweb as ow
from orbweb import filters, theory
from orbweb.examples import orb_web
from orbweb.theory.risks import simulate

matplotlib.use("Agg")
import matplotlib.pyplot as plt

DOCS, CIRCLE, INF = Path(__file__).parents[1] / "docs", ow.Circle(), np.inf
NAMES = {1: "L¹", 2: "L²", INF: "L^∞"}


def rates(truth, rule, sizes, ps, repeats, logarithm=False):
    """A `Rate` for each p, from the same samples."""
    found = [simulate(truth, rule, n, ps, repeats, 0, split=False) for n in sizes]
    columns = [np.array([(risks[i].total, risks[i].error) for risks in found]).T for i in range(len(ps))]
    return [theory.Rate(np.array(sizes), *column, logarithm or p == INF) for p, column in zip(ps, columns, strict=True)]


def compared(measured, error, predicted, **labels):
    gap = measured - predicted
    verdict = "yes" if abs(gap) <= 0.05 else f"**no**, {gap:+.2f}"
    return {
        **labels,
        "measured": f"{measured:.3f} ± {error:.3f}",
        "predicted": f"{predicted:.3f}",
        "within 0.05": verdict,
    }


def show(ax, rate, predicted, label):
    """The measured risks, with the predicted slope dashed through them."""
    rate.plot(ax, label)
    x = np.log(rate.sizes / (np.log(rate.sizes) if rate.logarithm else 1))
    ax.plot(rate.sizes, np.exp(np.log(rate.risks).mean() - predicted * (x - x.mean())), "k:", linewidth=1)


def picture(figure, name, caption):
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=80)
    print(f"\n![{caption}](images/{name}.png)")


def panels(count):
    return plt.subplots(1, count, figsize=(3.6 * count + 0.6, 4.2), layout="constrained")


def at_minimax(space, s, p, constant):
    return lambda n: ow.LittlewoodPaley(constant * space.diameter * theory.minimax_bandwidth(n, s, space.dim, p), False)


def minimax():
    print("""
## Littlewood-Paley at the minimax bandwidth

The truth is `besov_density(space, s)`. The bandwidth is a constant times `minimax_bandwidth`.""")
    rows, (figure, axes) = [], panels(4)
    for ax, (name, space, constant, sizes, nodes, repeats) in zip(
        axes,
        [
            ("circle", CIRCLE, 0.2, [1000 * 4**k for k in range(6)], 10**5, 12),
            ("S²", ow.Sphere(), 0.2, [1000 * 4**k for k in range(6)], 4 * 10**5, 4),
            ("SU(2)", ow.SU2(), 0.24, [4000 * 4**k for k in range(5)], 10**6, 2),
            ("web", orb_web(7, 3), 0.2, [1000 * 4**k for k in range(5)], 6 * 10**4, 5),
        ],
        strict=True,
    ):
        for s in (1, 2):
            truth, predicted = (theory.besov_density(space, s, nodes=nodes), theory.minimax_exponent(s, space.dim))
            for ps in ([1, 2], [INF]):
                rule = at_minimax(space, s, ps[0], constant * (0.7 if ps == [INF] else 1) / s**0.5)
                for p, rate in zip(ps, rates(truth, rule, sizes, ps, repeats), strict=True):
                    show(ax, rate, predicted, f"s = {s}, {NAMES[p]}")
                    rows.append(compared(-rate.exponent, rate.error, predicted, space=name, s=s, risk=NAMES[p]))
        ax.set_title(name)
        ax.legend(frameon=False, fontsize=8, loc="upper center", bbox_to_anchor=(0.5, -0.18), ncols=2)
    picture(figure, "minimax", "Risk against sample size on four spaces")
    table("", rows)


def adaptive():
    print("""
## Without being told s

On the circle, in L². Needlets and Lepski's method pay a logarithm, and the Bayes rate is stated with one,
so all three are fitted against n / log n.""")
    rows, (figure, axes) = [], panels(2)
    for ax, s in zip(axes, (1, 2), strict=True):
        truth, predicted = theory.besov_density(CIRCLE, s), theory.minimax_exponent(s, 1)
        for name, method in (("Lepski", ow.Lepski(c=1.0)), ("Needlet", ow.Needlet(kappa=1.0)), ("Bayes", ow.Bayes())):
            (rate,) = rates(truth, method, [500 * 3**k for k in range(8)], [2], 5, logarithm=True)
            show(ax, rate, predicted, name)
            rows.append(compared(-rate.exponent, rate.error, predicted, method=f"`{name}`", s=s))
        ax.set_title(f"s = {s}")
    picture(figure, "adaptive", "Risk of the three adaptive methods")
    table("", rows)


def best_linear(truth, make, sizes, p):
    """The risk at the best of a ladder of bandwidths, for each size."""
    found, bandwidth = [], 0.3
    for n in sizes:
        ladder = {
            b: simulate(truth, make(b), n, [p], 4, 0, split=False)[0]
            for b in bandwidth * 1.4 ** np.arange(-8 if not found else -3, 1)
        }
        bandwidth = min(ladder, key=lambda b: ladder[b].total)
        found.append((ladder[bandwidth].total, ladder[bandwidth].error))
    return theory.Rate(np.array(sizes), *np.array(found).T, p == INF)


def uneven():
    print("""
## Spatially uneven densities

On the circle, with regularity s in L¹ (r = 1). Level j of the truth lives on a share 2^(−jβ) of the circle.
With β = 1 the truth is as hard as its class allows in the sparse regime, so needlets should meet the minimax
exponent. In the regular regime the hardest truths are even ones; this uneven one (β = ½) is easier, and
thresholding should reach (α + β/p) / (2α + 1) with α = s − β, above the class's 0.357. A linear method sees only
the regularity s′ = α + β/p, and reaches s′ / (2s′ + 1).""")
    rows, (figure, axes), sizes = [], panels(3), [2000 * 4**k for k in range(6)]
    for ax, (regime, s, beta, p) in zip(
        axes, [("regular", 1.25, 0.5, 2), ("sparse", 1.4, 1, 6), ("sparse", 1.5, 1, INF)], strict=True
    ):
        truth, alpha = theory.besov_density(CIRCLE, s, 1, sparsity=beta), s - beta
        seen, name = alpha + beta / p, NAMES.get(p, "L⁶")
        needlet = lambda n: ow.Needlet(
            False, finest=max(3 * np.log(n) / n, 4e-4), threshold=float(np.sqrt(np.log(n)) * 1.15)
        )
        for label, rate, predicted in (
            ("needlets", rates(truth, needlet, sizes, [p], 4, logarithm=True)[0], seen / (2 * alpha + 1)),
            ("best heat", best_linear(truth, ow.Heat, sizes, p), seen / (2 * seen + 1)),
            ("best Φ", best_linear(truth, lambda b: ow.LittlewoodPaley(b, False), sizes, p), seen / (2 * seen + 1)),
        ):
            show(ax, rate, predicted, label)
            rows.append(compared(-rate.exponent, rate.error, predicted, regime=regime, s=s, risk=name, method=label))
        ax.set_title(f"{regime}, {name}")
    picture(figure, "uneven", "Needlets beside the best linear estimators")
    table("", rows)


def smoothed(truth, shape, bandwidth, grid):
    return grid.apply(filters.Filter(shape, bandwidth), truth.field(grid.points)[:, None])[:, 0]


def ringing():
    print("""
## The orthogonal series rings

Both filters are applied to a density with two jumps, at δ = 0.02, so this is their bias alone.""")
    truth = ow.Density.from_function(CIRCLE, lambda t: 1.0 + 2 * (np.abs(t - 1) < 0.7))
    grid, (figure, (left, right)), rows = CIRCLE.grids.make(4e-4), panels(2), []
    x, exact = grid.points[:, 0], truth.field(grid.points)
    for name, shape in (("series", filters.SHARP), ("Φ", filters.PHI)):
        values = smoothed(truth, shape, 0.02, grid)
        left.plot(x, values, linewidth=0.9, label=name)
        right.semilogy(x, np.abs(values - exact), linewidth=0.7, label=name)
        rows.append(
            {
                "filter": name,
                "largest error 2 radians from a jump": f"{np.abs(values - exact)[np.abs(x - 4.14) < 0.44].max():.1e}",
            }
        )
    left.set(xlabel="angle", ylabel="density")
    right.set(xlabel="angle", ylabel="error", ylim=(1e-9, 1))
    left.legend(frameon=False)
    picture(figure, "ringing", "The series and Φ near and far from a jump")
    table("", rows)


def saturation():
    print("""
## Bias against bandwidth

On the circle, in L². The heat kernel's slope stalls at 2. That of Φ follows s.""")
    rows, (figure, axes), bandwidths = [], panels(2), 0.1 / 2.0 ** np.arange(6)
    for s in (0.5, 1.5, 3):
        truth = theory.besov_density(CIRCLE, s)
        for ax, name, make, predicted in zip(
            axes, ("heat", "Φ"), (ow.Heat, lambda b: ow.LittlewoodPaley(b, False)), (min(s, 2), s), strict=True
        ):
            biases = np.array([theory.bias(truth, make(b)) for b in bandwidths])
            line = theory.Rate(bandwidths, biases, 0 * biases)
            ax.loglog(bandwidths, biases, "o-", markersize=4, label=f"s = {s}: {line.exponent:.2f}")
            ax.set(title=name, xlabel="bandwidth", ylabel="bias")
            ax.legend(frameon=False, fontsize=8)
            rows.append(compared(line.exponent, line.error, predicted, filter=name, s=s))
    picture(figure, "bias", "Bias against bandwidth")
    table("", rows)


INTRODUCTION = """# The theorems, measured

`python benchmarks/theorems.py` writes this page. Each table gives the exponent a in risk ∝ n^−a, with its
standard error. Risks in L^∞ are fitted against n / log n. In the pictures, dotted lines have the predicted
slope. [The theory module](theory.md) has the definitions, and explains
[the rows that miss](theory.md#where-measured-exponents-miss)."""

if __name__ == "__main__":
    with contextlib.redirect_stdout(io.StringIO()) as page:
        print(INTRODUCTION)
        for section in (minimax, adaptive, uneven, ringing, saturation):
            section()
    (DOCS / "theorems.md").write_text(page.getvalue().replace("\n\n\n\n", "\n\n"))
