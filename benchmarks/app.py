"""The app: how few keys sort a pile, and whether it stays quick on a large one."""

import json
import tempfile
import time
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

from benchmarks.measure import timed
from benchmarks.user import CHROMIUM, QUIET, User, serving
from experiments.datasets import mnist, unpacked
from experiments.harness import Run

run = Run("results/app.md", __doc__)
BUDGETS = {"imagenette": 100, "eurosat": 200}
N_TAUGHT, N_CLEAN_SCREENFULS = 20, 2
SIZES = (1000, 100_000)


def sort_pile(user, budget):
    """Teach, and then correct the least sure screenfuls, until two in a row have no error or the keys run out."""
    user.teach(N_TAUGHT)
    user.press(">")
    n_clean = 0
    while n_clean < N_CLEAN_SCREENFULS:
        wrong = [user.truth[tile.id] for tile in user.tiles() if tile.label != user.truth[tile.id]]
        if user.n_actions + len(wrong) + 2 * len(set(wrong)) + 1 > budget:
            return
        n_clean = 0 if user.correct_screenful() else n_clean + 1
        user.wait_until_learned()
        user.confirm()


def sorting():
    rows = []
    for name, budget in BUDGETS.items():
        with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
            folder = Path(scratch)
            truth = unpacked(name, folder / "pile", every=run.size(1, 10))
            user = User(playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), truth)
            with serving(folder, "pile", "--download") as served:
                user.open(served.address)
                sort_pile(user, budget)
            found = pd.read_csv(folder / "run" / "predictions.csv")
        right = (found.label == found.id.map(truth)).mean()
        rows.append([name, user.n_actions, (found.status == "labeled").sum(), f"{right:.1%}"])
    run.table("sorting", ["Set", "Keys and clicks", "Labels given or confirmed", "Right, of all"], rows)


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
        return json.loads(self.fetch(f"actions/{action}", json.dumps(details)))

    def once_learned(self):
        while not (state := self.act("state")["state"]).get("has_model") or state["is_behind"]:
            time.sleep(0.1)
        return state

    def open_grid(self):
        """A new list, a page from its middle, and that page's pictures."""
        opened = self.act("open_list", kind="least_sure")
        for tile in self.act("list_page", list=opened["list"], start=opened["size"] // 2, size=60)["tiles"]:
            self.fetch(f"pictures/small/{tile['row']}")


def many_digits(n):
    X, y = mnist()
    X, y = np.concatenate([X, np.roll(X, 1, axis=2)])[:n], np.tile(y, 2)[:n]
    return np.rint(255 * X / X.max()).astype(np.uint8), y


def most_tiles_held(address):
    with sync_playwright() as playwright:
        user, counts = User(playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), {}), []
        user.open(address)
        for key in ">", "PageDown", "PageDown", "PageDown", "End":
            user.press(key)
            user.page.wait_for_timeout(300)
            counts.append(user.page.locator("#grid .tile").count())
        return max(counts)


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
                    row = caller.once_learned()["upcoming"][0]["row"]
                    grid = timed(caller.open_grid)[0]
                    label = timed(caller.act, "label", row=row, label=str(y[row]))[0]
                    seconds.append((label, grid, timed(caller.once_learned)[0]))
                n_tiles = most_tiles_held(served.address)
        rows.append([f"{n:,}", *(f"{1000 * median:.1f}" for median in np.median(seconds, axis=0)), n_tiles])
    header = ["Samples", "A label, ms", "A page of the grid, ms", "The refit, ms", "Most tiles in the page"]
    run.table("scale", header, rows)


if __name__ == "__main__":
    run.do(sorting, scale)
