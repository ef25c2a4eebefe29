import matplotlib
import pytest
from typer.testing import CliRunner

from orbweb.cli import app

matplotlib.use("Agg")


@pytest.fixture
def orbweb(tmp_path, monkeypatch):
    """Run the command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    return run
