"""From the command line's options to the settings for reading a table."""

from dataclasses import fields

from orbweb.cli.options import Options
from orbweb.data.naming import Naming
from orbweb.io.events.settings import Settings
from orbweb.io.events.survey import Survey

OPTION_OF = {"layer": "events_layer"}  # every other setting has an option of its own name


def survey_of(options: Options, model: Naming | None = None) -> Survey:
    given = {field.name: getattr(options, OPTION_OF.get(field.name, field.name)) for field in fields(Settings)}
    return Survey.open(options.events, Settings(**given), model)
