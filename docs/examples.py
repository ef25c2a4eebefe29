"""Run the manual's examples. `python docs/examples.py` also redraws their pictures and the command reference.

A page's `python` blocks share one namespace, and its `sh` blocks run in the same scratch folder.
Blocks marked `console` need the user's own machines, and are not run.
"""

import contextlib
import re
import shlex
import shutil
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from typer.testing import CliRunner

from orbweb.cli import app

DOCS = Path(__file__).parent.resolve()
PAGES = [
    path
    for path in [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
    if re.search("```(python|sh)", path.read_text())
]


def command(line):
    result = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False, prog_name="orbweb")
    assert result.exit_code == 0, f"{line}\n{result.output}"
    return result.output


def run(page, pictures=None):
    """Run a page's examples. A picture right after a block is that block's figure, and is saved in `pictures`."""
    names = {}
    for language, code, image in re.findall(
        r"```(python|sh)\n(.*?)```\n(?:\n!\[[^\]]*\]\(images/(\S+)\))?", page.read_text(), re.S
    ):
        if language == "sh":
            for line in code.splitlines():
                command(line)
            continue
        exec(compile(code, str(page), "exec"), names)
        if image and not Path(image).exists():
            plt.savefig(image, dpi=80)
        if image and pictures:
            shutil.move(image, pictures / image)
        plt.close("all")


def command_reference():
    parts = [
        f"## orbweb {name}\n\n```text\n{command(f'orbweb {name} --help')}```\n"
        for name in ("fit", "compare", "score", "check", "demo")
    ]
    return (
        "# Command line\n\nA mistake gives one message and exit status 2. See also [Files](files.md).\n\n"
        + "\n".join(parts)
    )


if __name__ == "__main__":
    plt.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for page in PAGES:
            run(page, DOCS / "images")
        command("orbweb demo")
        shutil.copy("orbweb-demo/demo.png", DOCS / "images")
    (DOCS / "command-line.md").write_text(command_reference())
