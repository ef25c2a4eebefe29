"""Train the cascade on simulated densities. Usage: python training/train.py OUT.npz [--steps N N N N]

It needs the extra `train`. First the mixture's few numbers are trained, on sums of blobs. Then the rule is trained
on everything, refined for clean pictures of everyday samples, and cooled.
OUT is rewritten every few hundred steps.
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import densities
import followed
import numpy as np
import torch
import worlds
from tensors import tensor
from torch import Tensor
from worlds import World

from orbweb.arrays import Random
from orbweb.methods.cascade import rule
from orbweb.methods.cascade.ladder import RATIO, Evidence, Ladder
from orbweb.methods.cascade.mixture import Guess, first_guess

SEED = 0
STEPS = 200, 1000, 2000, 1800  # of the four stages
MIXTURE_STEPS = 22
SWEEPS = 4
WIDTHS = 32, 24  # of the hidden layers
WARMING = 30  # steps
HELD = 1e-9  # the share of cooling in a stage that keeps its rate to the end
KEPT_WORLDS = 12  # of each kind, since building one costs more than a step
KEPT_LESSONS = 40  # of each kind; each is used about twice, since its first guess is costly too
NODES = {worlds.line: 7000, worlds.web: 7000, worlds.plane: 18_000, worlds.solid: 18_000}  # in a lesson's samples

Weights = dict[str, Tensor]
Kind = Callable[[Random], World | followed.Stage]
Draw = Callable[[Random, World], densities.Case]
Timetable = list[dict[Kind, float]]  # for each lesson of a step, the chance of each kind

PLAIN: Timetable = [{worlds.plane: 1}, {worlds.line: 0.46, worlds.web: 0.42, worlds.solid: 0.12}]
FULL: Timetable = [
    {worlds.plane: 0.6, followed.ground: 0.4},
    {worlds.line: 0.38, worlds.web: 0.2, followed.town: 0.33, worlds.solid: 0.09},
]


class Lesson(NamedTuple):
    """One or more samples on one ladder."""

    ladder: Ladder
    evidence: Evidence
    truth: Tensor
    on_line: bool


class School:
    def __init__(self, rng: Random, draw: Draw, timetable: Timetable) -> None:
        self.rng = rng
        self.timetable = timetable
        self.draw = draw
        self.worlds: dict[Kind, list[World | followed.Stage]] = defaultdict(list)
        self.guessed: dict[Kind, list[tuple[Lesson, Guess]]] = defaultdict(list)

    def kinds(self) -> list[Kind]:
        """Those of one step."""
        return [list(chances)[self.rng.choice(len(chances), p=list(chances.values()))] for chances in self.timetable]

    def lesson(self, kind: Kind, draw: Draw) -> Lesson:
        kept = self.worlds[kind]
        if len(kept) < KEPT_WORLDS / 3 or self.rng.random() < (0.7 if kind is worlds.plane else 0.15):
            kept[:] = [kind(self.rng), *kept[: KEPT_WORLDS - 1]]
        world = kept[self.rng.integers(len(kept))]
        if isinstance(world, followed.Stage):
            ladder, *cases = world.followed(self.rng, draw(self.rng, world))
        else:
            ladder = world.ladder
            cases = [draw(self.rng, world) for _ in range(int(np.clip(round(NODES[kind] / len(world.mass)), 1, 24)))]
        events, truth, exposure = (tensor(np.array(column)) for column in zip(*cases, strict=True))
        return Lesson(ladder, Evidence(ladder, events, exposure), truth, kind is worlds.line)

    def with_guess(self, kind: Kind, weights: Weights) -> tuple[Lesson, Guess]:
        kept = self.guessed[kind]
        if len(kept) >= KEPT_LESSONS and self.rng.random() < 0.5:
            return kept[self.rng.integers(len(kept) // 4, len(kept))]
        lesson = self.lesson(kind, self.draw)
        with torch.no_grad():
            kept[:] = [(lesson, first_guess(lesson.ladder, lesson.evidence, weights)), *kept[: KEPT_LESSONS - 1]]
        return kept[0]


Loss = Callable[[School, Kind, Weights], Tensor]


def fresh(rng: Random) -> Weights:
    """Plain EM with momentum, and a rule whose gates are nearly shut."""
    first, second = WIDTHS
    shut = [-2.7] * 3 + [-2.2] * (rule.STEPS - 3) + [0] * (rule.NOTES + 2)
    weights = {
        "mixture.shape": np.array([-3, 2.5, 0.7, -0.3, -1]),
        "mixture.steps": np.log(np.tile([2.8, 0.6, 1.0, 0.015, 0.4, 0.9], (MIXTURE_STEPS, 1))),
        "rule.first": rng.normal(size=(SWEEPS, first, rule.FEATURES)) * 1.5 / rule.FEATURES**0.5,
        "rule.pooled": rng.normal(size=(SWEEPS, first, rule.POOLED)) * 0.1,
        "rule.second": rng.normal(size=(SWEEPS, second, first)) * 1.2 / first**0.5,
        "rule.last": rng.normal(size=(SWEEPS, rule.OUTPUTS, second)) * 0.04,
        "rule.first_bias": np.zeros((SWEEPS, first, 1)),
        "rule.second_bias": np.zeros((SWEEPS, second, 1)),
        "rule.last_bias": np.tile(np.array(shut)[:, None], (SWEEPS, 1, 1)),
    }
    return {name: tensor(values).requires_grad_() for name, values in weights.items()}


def error(lesson: Lesson, rate: Tensor) -> Tensor:
    """Logarithms, so that every sample counts alike. The small terms stop a flat truth from dominating."""
    ladder, truth, count = lesson.ladder, lesson.truth, lesson.evidence.total
    estimate = rate * lesson.evidence.exposure[0]
    estimate = estimate / ladder.integral(estimate)
    miss = estimate - truth
    squared = ladder.integral(miss**2) + 0.7 * ladder.integral(truth**2) / count
    divergence = ladder.integral(truth * torch.log((truth + 1e-9) / (estimate + 1e-9))).clip(min=0) + 0.4 / count + 1e-5
    # Ripple costs little in either, but it spoils a picture and makes false modes.
    finest = ladder.rungs[-1]
    miss = ladder.move(miss, 0, finest.level)
    ripple = ladder.integral((miss - finest.smooth(miss)) ** 2, finest.level) + 1e-3 * squared.detach()
    return 0.5 * torch.log(squared) + 0.42 * torch.log(divergence) + 0.08 * torch.log(ripple)


def picture_error(lesson: Lesson, rate: Tensor) -> Tensor:
    """Squared errors reward a small bump wherever a peak is merely possible. Absolute errors in the slope do not."""
    ladder, truth = lesson.ladder, lesson.truth
    estimate = rate * lesson.evidence.exposure[0]
    estimate = estimate / ladder.integral(estimate)
    misses = ladder.levels(estimate - truth)
    variation = 0.02 / lesson.evidence.total**0.5
    for steps, rung in list(enumerate(ladder.rungs[::-1]))[::2]:
        miss = misses[rung.level]
        variation = variation + ladder.integral(abs(miss - rung.smooth(miss)) * rung.active, rung.level) / RATIO**steps
    loss = 0.88 * error(lesson, rate) + 0.25 * torch.log(variation)
    if lesson.on_line:  # a false mode is a stretch that runs against the truth
        against = (-estimate.diff() * truth.diff().sign()).clip(min=0).sum(axis=-1, keepdims=True)
        loss = loss + 0.15 * torch.log1p(against / (0.02 * truth.amax(axis=-1, keepdims=True)))
    return loss


def interval_score(lesson: Lesson, outcome: rule.Outcome) -> Tensor:
    """The quantile loss of both bounds, over their width: mostly where events fall, but at peaks and in voids too."""
    ladder, truth, exposure = lesson.ladder, lesson.truth, lesson.evidence.exposure[0]
    estimate = outcome.log_rate.detach().exp() * exposure / lesson.evidence.total
    ratio = torch.sqrt((truth + 1e-12) / (estimate + 1e-12))
    below, above = outcome.doubts.clip(min=1e-8).sqrt()
    above = torch.log1p(above)
    score = below + above + 40 * ((1 - ratio - below).clip(min=0) + (ratio.log() - above).clip(min=0))
    places = 0.65 * truth + 0.25 * truth**3 / ladder.integral(truth**3) + 0.1 * (exposure > 0)
    width = (below + above).detach()
    return ladder.integral(places * score / (width + 0.3 * ladder.integral(truth * width)))


def orthogonal(matrices: Tensor) -> Tensor:
    """Muon's step: the same singular vectors, with all singular values 1."""
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    return left @ right


class Pace(NamedTuple):
    """A rate that warms up, holds, and falls to nothing over the last share `cooling` of the steps."""

    steps: int
    rate: float
    cooling: float

    def at(self, step: int) -> float:
        return self.rate * min((step + 1) / WARMING, 1, (1 - step / self.steps) / self.cooling)


def descend(weights: Weights, prefix: str, loss: Loss, school: School, paces: Pace, out: Path) -> None:
    """Muon on the rule's matrices and Adam on the rest, for the weights whose names have that prefix."""
    own = {name: values for name, values in weights.items() if name.startswith(prefix)}
    speeds = {name: torch.zeros_like(own[name]) for name in own if own[name].ndim == 3 and "bias" not in name}
    adam = torch.optim.Adam([own[name] for name in own if name not in speeds], betas=(0.9, 0.98))
    record = defaultdict(list)
    for step in range(paces.steps):
        total = [torch.zeros_like(values) for values in own.values()]
        for kind in school.kinds():
            value = loss(school, kind, weights)
            slopes = torch.autograd.grad(value, list(own.values()))
            size = float(torch.sqrt(sum((slope**2).sum() for slope in slopes)))
            record[kind.__name__].append(float(value.detach()))
            if np.isfinite(size):  # one odd sample must not outweigh the rest
                total = [a + b / max(size, 2.0) for a, b in zip(total, slopes, strict=True)]
        pace = paces.at(step)
        with torch.no_grad():
            for (name, values), slope in zip(own.items(), total, strict=True):
                values.grad = slope
                if name in speeds:
                    speeds[name] = 0.93 * speeds[name] + slope
                    values -= pace * (orthogonal(slope + 0.93 * speeds[name]) + 0.01 * values)
        adam.param_groups[0]["lr"] = pace * (0.4 if speeds else 1)
        adam.step()
        if (step + 1) % 200 == 0 or step + 1 == paces.steps:
            means = "  ".join(f"{name} {np.mean(values):.3f}" for name, values in sorted(record.items()))
            print(f"{prefix} {step + 1}  {time.process_time():.0f} s  {means}", flush=True)
            record.clear()
            np.savez(out, **{name: values.detach().numpy() for name, values in weights.items()})


def mixture_loss(school: School, kind: Kind, weights: Weights) -> Tensor:
    lesson = school.lesson(kind, partial(densities.case, plain=True))
    return error(lesson, first_guess(lesson.ladder, lesson.evidence, weights).rate).mean()


def rule_loss(judge: Callable[[Lesson, Tensor], Tensor], school: School, kind: Kind, weights: Weights) -> Tensor:
    """Less the first guess's, which changes no slope but makes the record readable."""
    lesson, guess = school.with_guess(kind, weights)
    outcome = rule.corrected(lesson.ladder, lesson.evidence, guess, weights)
    doubt = 0.1 * interval_score(lesson, outcome)
    return (judge(lesson, outcome.log_rate.exp()) - judge(lesson, guess.rate) + doubt - doubt.detach()).mean()


def prepare() -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def refine(weights: Weights, seed: int, pace: Pace, out: Path) -> None:
    school = School(np.random.default_rng(seed), densities.everyday_case, FULL)
    descend(weights, "rule", partial(rule_loss, picture_error), school, pace, out)


def train(out: Path, mixture_steps: int, rule_steps: int, refining_steps: int, cooling_steps: int) -> None:
    school = School(np.random.default_rng(SEED), densities.case, PLAIN)
    weights = fresh(school.rng)
    descend(weights, "mixture", mixture_loss, school, Pace(mixture_steps, 0.03, 0.55), out)
    school.timetable = FULL
    descend(weights, "rule", partial(rule_loss, error), school, Pace(rule_steps, 0.008, HELD), out)
    refine(weights, SEED + 1, Pace(refining_steps, 0.007, HELD), out)
    refine(weights, SEED + 2, Pace(cooling_steps, 0.004, 1), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, nargs=4, default=STEPS, metavar=("MIXTURE", "RULE", "REFINING", "COOLING"))
    options = parser.parse_args()
    prepare()
    train(options.out, *options.steps)
