"""Places with more events than chance explains.

A pool of points is covered by windows of every size (`kinds.neighbourhoods`). `search` scores them, does the
same with the events dealt at random among the pool's slots, and keeps the separate ones that stand out.
"""

from orbweb.answers.hotspots.even import hotspots
from orbweb.answers.hotspots.kinds import neighbourhoods

__all__ = ["hotspots", "neighbourhoods"]
