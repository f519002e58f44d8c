"""The app: how few keys sort a pile, and whether it stays quick on a large one."""

import json
import tempfile
import time
from http.client import HTTPConnection
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.measure import timed
from benchmarks.user import CHROMIUM, PATIENCE_MS, QUIET, User, serving, with_features
from experiments.datasets import mnist
from experiments.harness import Run

run = Run("results/app.md", __doc__)
PILES, SIZES, N_FRAMES = ("imagenette", "eurosat", "trashnet"), (1000, 100_000), 30
# The milliseconds from a key that moves the map until the next frame has been drawn.
FRAME_TIMES = """async n => {
  const times = [], frame = () => new Promise(requestAnimationFrame);
  for (let step = 0; step < n; step++) {
    await frame();
    const start = performance.now(), key = ["+", "ArrowLeft", "-", "ArrowRight"][step % 4];
    document.getElementById("plot").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
    await frame();
    times.push(performance.now() - start);
  }
  return times;
}"""


def sorting():
    rows = []
    for name, by_screenfuls in product(PILES, (False, True)):
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
            folder = Path(scratch)
            truth = with_features(name, folder, every=run.size(1, 10))
            user = User(playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), truth)
            with serving(folder, "photos", "--features", "pretrained", "--download") as served:
                user.open(served.address)
                user.wait_until_ready()
                user.click("#start-answering")
                user.finish(by_screenfuls)
            found = pd.read_csv(folder / "run" / "predictions.csv")
        right, way = (found.label == found.id.map(truth)).mean(), ["One at a time", "Screenfuls"][by_screenfuls]
        rows.append([name, way, user.n_actions, (found.status == "labeled").sum(), f"{right:.1%}"])
    run.table("sorting", ["Set", "Way", "Keys and clicks", "Samples judged", "Right, of all"], rows)


class Caller:
    """The page's requests, without the page."""

    def __init__(self, address):
        self.where = urlsplit(address)

    def fetch(self, path, body=None):
        connection = HTTPConnection(self.where.hostname, self.where.port)
        connection.request("GET" if body is None else "POST", self.where.path + path, body)
        response = connection.getresponse()
        assert response.status == 200
        return response.read()

    def act(self, action, **details):
        return json.loads(self.fetch(f"actions/{action}", json.dumps(details | {"tab": ""})))

    def once_learned(self):
        while not (state := self.act("state")["state"]).get("has_model") or state["is_behind"] or not state["upcoming"]:
            time.sleep(0.1)
        return state

    def open_grid(self):
        """A new list, a page from its middle, and that page's pictures."""
        opened = self.act("open_list", kind="least_sure")
        for tile in self.act("list_page", list=opened["list"], start=opened["size"] // 2, size=60)["tiles"]:
            self.fetch(f"pictures/small/{tile['handle']}")


def many_digits(n):
    X, y = mnist()
    X, y = np.concatenate([X, np.roll(X, 1, axis=2)])[:n], np.tile(y, 2)[:n]
    return np.rint(255 * X / X.max()).astype(np.uint8), y


def in_the_page(address):
    """The most tiles that the grid holds, the seconds of the map's layout, and the median time of its frames."""
    with sync_playwright() as playwright:
        page, counts = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), []
        page.goto(f"{address}#review")
        page.wait_for_selector("#tile-0")
        for key in "PageDown", "PageDown", "PageDown", "End":
            page.keyboard.press(key)
            page.wait_for_timeout(300)
            counts.append(page.locator("#grid .tile").count())
        page.click("#to-map")
        seconds = timed(page.wait_for_selector, "#map-empty:empty", state="attached", timeout=10 * PATIENCE_MS)[0]
        return max(counts), f"{seconds:.0f}", f"{np.median(page.evaluate(FRAME_TIMES, N_FRAMES)):.0f}"


def scale():
    rows = []
    for n in run.size(SIZES, (300, 600)):
        X, y = many_digits(n)
        with tempfile.TemporaryDirectory() as scratch:
            np.save(Path(scratch, "digits.npy"), X)
            pd.DataFrame({"id": range(100), "label": y[:100]}).to_csv(Path(scratch, "labels.csv"), index=False)
            with serving(scratch, "digits.npy", "--features", "pixels") as served:
                caller, seconds = Caller(served.address), []
                for _ in range(run.size(21, 3)):
                    row = caller.once_learned()["upcoming"][0]["handle"]
                    grid = timed(caller.open_grid)[0]
                    label = timed(caller.act, "label", choices=[{"handle": row, "label": str(y[row])}])[0]
                    seconds.append((label, grid, timed(caller.once_learned)[0]))
                figures = in_the_page(served.address)
        rows.append([f"{n:,}", *(f"{1000 * median:.1f}" for median in np.median(seconds, axis=0)), *figures])
    header = ["Samples", "A label, ms", "A page of the grid, ms", "The refit, ms", "Most tiles in the page"]
    run.table("scale", [*header, "The map's layout, s", "A frame of the map, ms"], rows)


if __name__ == "__main__":
    run.do(sorting, scale)
