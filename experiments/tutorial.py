"""Replays the tutorial's commands, and writes their real output and the pictures into the docs."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE

from experiments.harness import ROOT, embed
from selftaught import FewLabelClassifier, sparse_encode
from selftaught.sparse.atom_images import mosaic

PAGE, PICTURES = ROOT / "docs" / "tutorial.md", ROOT / "docs" / "pictures"


def replay(folder, photograph=None):
    """The tutorial's text, with what each command prints when run in `folder`. Pages are shown as they then are."""
    text = PAGE.read_text("utf-8")
    (folder / "answer.py").write_text(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1])
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    environment["HF_HUB_CACHE"] = str(folder / "hub")  # a newcomer has no network yet

    def transcript(commands):
        options = {"shell": True, "cwd": folder, "env": environment, "text": True}
        return "".join(f"$ {line}\n{subprocess.check_output(line, **options)}" for line in commands)

    def run(block):
        if block["picture"]:
            if photograph:
                photograph(folder, block["picture"])
            return block[0]
        commands = re.findall(r"^\$ (.*)$", block["commands"], re.MULTILINE)
        printed = transcript(commands)
        while block["repeat"] and re.search("awaits? a label", printed):
            printed = transcript(commands)
        return f"{block['repeat'] or ''}```console\n{printed}```"

    blocks = r"(?P<repeat><!-- repeat -->\n)?```console\n(?P<commands>.*?)```|pictures/(?P<picture>\w+)\.png"
    return re.sub(blocks, run, text, flags=re.DOTALL)


def photograph(folder, name):
    file, height = {"labelling": ("labels.html", 560), "report": ("run/report.html", 1080)}[name]
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-background-networking"]}
        page = playwright.chromium.launch(**options).new_page(viewport={"width": 1120, "height": height})
        page.goto((folder / file).as_uri())
        page.screenshot(path=PICTURES / f"{name}.png")


def draw_overview():
    digits = load_digits()
    given = np.arange(len(digits.target)) < 10
    model = FewLabelClassifier("patches", random_state=0).fit(digits.images, np.where(given, digits.target, -1))
    points = embed(model, digits.images)
    code = sparse_encode(points[-1:], points[:-1], alpha=0.05, positive=True)[0]
    parts = np.argsort(-code)[:3]

    figure = Figure((12, 3.8), layout="constrained")
    local, mix, labels = figure.subfigures(1, 3)
    axes = local.subplots()
    axes.imshow(mosaic(model._atoms(), 13, signed=True), cmap="gray")
    axes.set_title("1. Atoms are learned from patches")
    mix.suptitle("2. Each image is a mix of a few others")
    grid = mix.subplot_mosaic([[".", -1, "."], list(parts)])
    for row, small in grid.items():
        small.imshow(digits.images[row], cmap="gray_r")
        small.set_title("" if row < 0 else f"{code[row]:.2f}")
    plane, axes = TSNE(random_state=0).fit_transform(points), labels.subplots()
    axes.scatter(*plane.T, c=model.transduction_, cmap="tab10", s=4)
    axes.scatter(*plane[given].T, c="black", marker="*", s=70)
    axes.set_title("3. Ten labels (stars) spread along those links")
    for axes in figure.get_axes():
        axes.axis("off")
    figure.savefig(PICTURES / "how-it-works.png", dpi=90)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        PAGE.write_text(replay(Path(temporary), photograph), "utf-8")
    draw_overview()
