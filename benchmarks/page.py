"""The interactive page of the largest network: its size, and how it opens and pans in Chromium."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import truths
from harness import main, table
from playwright.sync_api import sync_playwright

import orbweb as ow

# Forty steps of 20 pixels across the events' middle, and the milliseconds that each frame took.
PAN = """async ([x, y]) => {
    map.setView([y, x], map.getZoom() + 5, {animate: false});
    const frames = [];
    for (let step = 0; step <= 40; step++) {
        const start = performance.now();
        map.panBy([20, 0], {animate: false});
        await new Promise(requestAnimationFrame);
        frames.push(performance.now() - start);
    }
    return frames.slice(1);
}"""


def page(data, seed):
    space, events = truths.real_network(data, "wacrashes")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "map.html")
        ow.estimate(space, events, ow.Heat(350)).to_html(path, hotspots=False)
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        tab.goto(path.as_uri())
        tab.wait_for_selector("body[data-ready]", state="attached")
        tab.screenshot()
        row = {"MB": path.stat().st_size / 1e6, "opens in s": time.perf_counter() - start}
        frames = tab.evaluate(PAN, np.median(events.xy, axis=0).tolist())
    table("The page of wacrashes", [{**row, "median frame, ms": np.median(frames), "slowest": max(frames)}])


if __name__ == "__main__":
    main(__doc__, [page])
