"""Events that were read from a file, in the form that `estimate` takes."""

from dataclasses import dataclass

from orbweb.data.events import Events
from orbweb.data.naming import Naming
from orbweb.data.partitions import Partitions


@dataclass(frozen=True, eq=False)
class Prepared:
    """Checked events, with the names and the frame that their coordinates had."""

    events: Events | Partitions
    naming: Naming
