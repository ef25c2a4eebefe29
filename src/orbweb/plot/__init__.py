"""Pictures of results, each as its field expects. Matplotlib is loaded only when one is drawn."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from orbweb.plot.drawing import corner, draw, gif, inverse_pole_figures, odf_sections, panels

__all__ = ["corner", "draw", "gif", "inverse_pole_figures", "odf_sections", "panels"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("orbweb.plot.drawing"), name)
