"""Saved models: mathematical records in a ZIP archive. docs/format.md describes them."""

import zipfile

import orbweb
from orbweb.answers.result import Result
from orbweb.comparison.result import Comparison
from orbweb.core.records import Record
from orbweb.density import Density
from orbweb.io.model import archive
from orbweb.io.model.results import restored_result, result_record
from orbweb.io.staging import PathLike, existing, staged

FORMAT = "orbweb-density"
VERSION = 3


def save(result: Result, path: PathLike) -> None:
    header = {"format": FORMAT, "version": VERSION, "written_by": orbweb.__version__}
    entries = header | result_record(result)
    with staged() as stage:
        archive.write(stage(path), entries)


def load(path: PathLike) -> Density | Comparison:
    """Read what `Density.save` or `Comparison.save` wrote, in any release. The file holds no code, and none is run.

    Raises:
        ValueError: If the file is damaged, incomplete or foreign, or comes from a newer release.

    Examples:
        >>> import orbweb as ow
        >>> ow.estimate(ow.Circle(24), [3, 4, 16], ow.Heat(1)).save("clock.orbweb")
        >>> ow.load("clock.orbweb").pdf([4]).round(3)
        array([0.214])
    """
    found = existing(path)
    try:
        with zipfile.ZipFile(found) as file:
            members = archive.Members(file, found.stat().st_size)
            header = members.header()
            version = Record(header).whole("version", 1) if header.get("format") == FORMAT else None
            if version == VERSION:
                return restored_result(Record(members.decode(header)))
            if version is not None and version < VERSION:
                from orbweb.io.model.migration import migrated

                return restored_result(Record(migrated(header, members)))
    except MemoryError, PermissionError, ImportError:
        raise
    except Exception as error:  # each of the libraries that read the members has errors of its own
        cause = str(error) if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{path} is not an orbweb model, or is truncated or damaged ({cause})") from None
    if version is None:
        raise ValueError(f"{path} is not an orbweb model")
    raise ValueError(
        f"{path} has format version {version}, which is newer than this orbweb's {VERSION}. Upgrade orbweb"
    )
