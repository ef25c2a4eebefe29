"""Every example in the manual runs."""

import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
examples = runpy.run_path(str(DOCS / "examples.py"))


@pytest.mark.parametrize("page", examples["PAGES"], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples["run"](page, tmp_path)
    shown = re.findall(r"```\n\n!\[[^\]]*\]\(images/(\S+)\)", page.read_text())
    assert all((tmp_path / name).exists() and (DOCS / "images" / name).exists() for name in shown)


def test_the_command_reference_lists_every_option():
    options = lambda text: set(re.findall(r"--[a-z-]+", text))
    assert options((DOCS / "command-line.md").read_text()) == options(examples["command_reference"]())
