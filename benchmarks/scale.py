"""Data beyond memory. Usage: python benchmarks/scale.py DATA [SECTION ...]. It needs 2 GB of scratch space."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet
import truths
from harness import best_time, isolated, main, peak_megabytes, table

import orbweb as ow


def _write(path, count):
    rng, schema = np.random.default_rng(0), pyarrow.schema([("lon", "float32"), ("lat", "float32")])
    with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for _ in range(count // 10**6):
            columns = {"lon": rng.normal(0, 60, 10**6), "lat": 90 * np.tanh(rng.normal(0.2, 0.5, 10**6))}
            writer.write_table(pyarrow.Table.from_pandas(pd.DataFrame(columns), schema, preserve_index=False))


def _command(*arguments):
    """The seconds and peak megabytes of one run of `orbweb fit`."""
    start = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-m", "orbweb", "fit", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return {"seconds": time.perf_counter() - start, "peak MB": usage.ru_maxrss / 1024}


def sphere(data, seed):
    from distributed import Client, LocalCluster

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for count in (10**8, 25 * 10**6):
            _write(path := Path(scratch, "events.parquet"), count)
            fit = path, "--on", "sphere", "--bandwidth", "0.025"
            rows.append({"events": count, "method": "Heat(0.025)", "workers": "none", **_command(*fit)})
        rows.append({"events": count, "method": "Auto", "workers": "none", **_command(*fit[:3])})
        for workers in (1, 2):
            options = dict(threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
            with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
                found = _command(*fit, "--scheduler", cluster.scheduler_address)
                found["peak MB"] = max(found["peak MB"], *client.run(peak_megabytes).values())
            rows.append({"events": count, "method": "Heat(0.025)", "workers": str(workers), **found})
    table("The sphere from Parquet, by the command line", rows)


def _snapped(data):
    space = truths.real_network(data, "wacrashes")[0]
    xy = np.vstack(
        [space.uniform(10**6, seed).xy + np.random.default_rng(seed).normal(0, 10, (10**6, 2)) for seed in range(10)]
    )
    return best_time(lambda: ow.estimate(space, xy, ow.Heat(1000)).pdf(xy[:1000]), 1)


def streets(data, seed):
    seconds, megabytes = isolated(_snapped, data)
    table("10⁷ events snapped and fitted on wacrashes", [{"seconds": seconds, "peak MB": megabytes}])


if __name__ == "__main__":
    main(__doc__, [sphere, streets])
