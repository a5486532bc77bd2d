"""Regenerate the output below each code block of the README and the docs, and the figures."""

import io
import re
import runpy
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import pyplot

DOCS_DIRECTORY = Path(__file__).resolve().parent
ROOT_DIRECTORY = DOCS_DIRECTORY.parent
PAGES = [ROOT_DIRECTORY / "README.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
# A Python block, and the text block with its output if one follows.
CODE_BLOCK_PATTERN = re.compile(
    r"(?P<block>```python\n(?P<code>.*?)```\n)(\n```text\n.*?```\n)?", re.DOTALL
)
EXAMPLE_BY_FIGURE = {
    "picks.png": "silhouette_and_modularity.py",
    "score.png": "how_the_score_works.py",
    "levels.png": "tune_digits.py",
    "display.png": "explain_clusters.py",
}
FIGURE_DPI = 80


def render_page(page, namespace):
    """Run the code blocks of `page` in `namespace`, and return its text with their output."""

    def render_block(match):
        with redirect_stdout(io.StringIO()) as stdout:
            if "Client(" not in match["code"]:  # such a block needs a Dask cluster
                exec(match["code"], namespace)
        output = "".join(f"{line.rstrip()}\n" for line in stdout.getvalue().splitlines())
        return match["block"] + (f"\n```text\n{output}```\n" if output else "")

    return CODE_BLOCK_PATTERN.sub(render_block, page.read_text("utf-8"))


def main():
    pyplot.switch_backend("agg")
    for page in PAGES:
        namespace = {}
        page.write_text(render_page(page, namespace), "utf-8")
        if page.name == "deploying.md":
            figure = namespace["description"].plot()
            figure.savefig(DOCS_DIRECTORY / "description.png", dpi=FIGURE_DPI)
        if page.name == "clustering.md":
            figure = namespace["hierarchy"].plot()
            figure.savefig(DOCS_DIRECTORY / "hierarchy.png", dpi=FIGURE_DPI)
    for figure_name, example_name in EXAMPLE_BY_FIGURE.items():
        with TemporaryDirectory() as working_directory, chdir(working_directory):
            runpy.run_path(ROOT_DIRECTORY / "examples" / example_name)
        pyplot.savefig(DOCS_DIRECTORY / figure_name, dpi=FIGURE_DPI)


if __name__ == "__main__":
    main()
