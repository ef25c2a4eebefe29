"""One self-contained page with an interactive map. It is drawn by Leaflet 1.9.4, whose files are in `leaflet/`."""

import html
import re
from collections.abc import Hashable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from orbweb.answers.result import Result
from orbweb.core.space import Space
from orbweb.io.page.content import Tables, content_of
from orbweb.io.page.surfaces import has_surface
from orbweb.io.staging import PathLike, staged

if TYPE_CHECKING:
    from pandas import DataFrame

type Shown = Result | Mapping[Hashable, Result]
PARTS = {"STYLE": ("leaflet/leaflet.css", "page.css"), "SCRIPT": ("leaflet/leaflet.min.js", "page.js")}


def why_no_page(space: Space) -> str | None:
    place = space.factors.spaces[0] if space.factors else space
    timed = space.factors is None or space.factors.spaces[1].dim == 1
    return (
        None if timed and has_surface(place) else "a page is a map of streets, a region, Earth, the sphere or a plane"
    )


def write_page(
    shown: Shown, path: Path, hotspots: Tables = None, contours: Tables = None, events: bool = False, title: str = ""
) -> None:
    """A result, or several by their labels. `hotspots` and `contours` are tables, or dicts of them by those labels."""
    results: Mapping[Hashable, Result] = dict(shown) if isinstance(shown, Mapping) else {None: shown}
    for result in results.values():
        if reason := why_no_page(result.space):
            raise ValueError(f"{result.space!r} has no page: {reason}")
    folder = files(__name__)
    fills = {mark: "\n".join((folder / name).read_text("utf-8") for name in names) for mark, names in PARTS.items()}
    fills["TITLE"] = html.escape(title or path.stem)
    fills["CONTENT"] = content_of(results, hotspots, contours, events).packed()
    template = (folder / "page.html").read_text("utf-8")
    path.write_text(re.sub(r"@@(\w+)@@", lambda mark: fills[mark[1]], template), "utf-8")


def save_page(
    result: Result,
    path: PathLike,
    hotspots: "DataFrame | bool",
    contours: "DataFrame | bool",
    events: bool,
    title: str | None,
) -> None:
    """`Result.to_html`. True finds a table where the result has one that a map can show."""
    from orbweb.answers.contours import contours as find_contours
    from orbweb.density import Density
    from orbweb.spaces.sheets import sheet_of

    if reason := why_no_page(result.space):
        raise ValueError(f"{result.space!r} has no page: {reason}")
    with staged() as stage:
        scratch = stage(path)
        if hotspots is True and isinstance(result, Density) and result.events is not None:
            hotspots = result.hotspots()
        if contours is True and isinstance(result, Density) and sheet_of(result.domain):
            contours = find_contours(result, (0.5, 0.95))
        spots, rings = (None if isinstance(table, bool) else table for table in (hotspots, contours))
        write_page(result, scratch, spots, rings, events, title or "")
