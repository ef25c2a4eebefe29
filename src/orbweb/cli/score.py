"""`orbweb score`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from orbweb.cli.account import account
from orbweb.cli.columns import open_events
from orbweb.cli.console import check_targets, finish, progress_bar
from orbweb.cli.options import Options
from orbweb.cli.reader import Reader, Tally
from orbweb.columns import with_columns
from orbweb.io import output
from orbweb.io.model import load
from orbweb.io.staging import staged
from orbweb.progress import report


def run(options: Options) -> None:
    """Every row is written. One that cannot be placed gets empty cells."""
    target, allowed = options.output, [*output.TABLES, *output.DRIVERS]
    assert target is not None
    check_targets([target], [options.events, options.model])
    if target.suffix.lower() not in allowed:
        raise ValueError(f"-o must end in one of {', '.join(allowed)}")
    with progress_bar(), staged() as stage:
        density, table = load(options.model), open_events(options)
        reader, tallies = Reader(table, density.space, options, one_phase=False), []

        def scored() -> Iterator[Any]:
            for chunk in table.chunks():
                report("scoring")
                batch = reader.read(chunk)
                tallies.append(batch.tally)
                values = density.field(batch.events.points)
                with np.errstate(divide="ignore"):
                    found = {"density": values, "log_density": np.log(np.maximum(values, 0))}
                found["intensity"] = density.total * values
                if options.interval is not None:
                    found["density_low"], found["density_high"] = density.bounds(batch.events.points, options.interval)
                columns = {name: np.full(len(chunk), np.nan) for name in found}
                for name, column in columns.items():
                    column[batch.rows] = found[name]
                yield with_columns(chunk.copy(), columns)

        output.write_table(scored(), stage(target), target)
    facts, lines = account(reader, sum(tallies, Tally()))
    finish(facts, [line.replace("left out ", "no score ") for line in lines], [target], options.json)
