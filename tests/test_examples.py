"""The examples in the docstrings run, and every public call has one."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import orbweb as ow

SOURCE = Path(ow.__file__).parent
MODULES = [
    ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(name), optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    plt.close("all")
    assert result.attempted and not result.failed


@pytest.mark.parametrize("name", ow.__all__)
def test_every_public_name_has_an_example(name):
    assert ">>> " in inspect.getdoc(getattr(ow, name))


@pytest.mark.parametrize("name", [name for name in ow.__all__ if callable(getattr(ow, name)) and name != "OutOfReach"])
def test_signatures_can_be_inspected(name):
    """Notebooks do so for their help. It fails on an unquoted name that is imported only for type checking."""
    public = getattr(ow, name)
    methods = [method for _, method in inspect.getmembers(public, inspect.isfunction)]
    assert all(str(inspect.signature(function)).startswith("(") for function in [public, *methods])
