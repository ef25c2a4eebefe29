"""Timing, peak memory and tables for the benchmarks."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import pandas as pd


def best_time(task, repeats=3, budget=10.0):
    """The least of a few wall times. A slow task runs once."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_megabytes():
    """This process's peak resident memory. Linux only."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


def _measured(function, arguments):
    return function(*arguments), peak_megabytes()


def isolated(function, *arguments):
    """Run in a new process. Returns the result and that process's peak memory in MB."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measured, function, arguments).result()


def table(title, rows):
    """Print a Markdown table."""
    frame = pd.DataFrame(rows)
    show = lambda v: v if isinstance(v, str) else "" if v != v else f"{v:,.0f}" if abs(v) >= 100 else f"{v:.3g}"
    print(f"\n{title}\n\n| {' | '.join(map(str, frame.columns))} |\n|{'---|' * frame.shape[1]}")
    for row in frame.itertuples(index=False):
        print(f"| {' | '.join(map(show, row))} |", flush=True)


def main(description, sections):
    names = {section.__name__: section for section in sections}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", help="the data folder, with networks/ and manifolds/ (see docs/benchmarks.md)")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)}; all by default")
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    for name in arguments.sections or names:
        names[name](arguments.data, arguments.seed)
