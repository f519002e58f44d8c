"""A scripted user of the app, who answers from the true labels and sees only what the page shows."""

import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple

from experiments.datasets import unpacked
from experiments.harness import ROOT
from selftaught.storage.cache import CACHE

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PATIENCE_MS, GLANCE_MS = 300_000, 500

# The page saves nothing that was not on the screen for a moment. A script looks by moving this clock.
CLOCK = "window.clock = 0; performance.now = () => window.clock;"
SEEN_TILES = """() => {
  const frame = document.getElementById("grid").getBoundingClientRect();
  const isSeen = box => box.top > frame.top - 5 && box.bottom < frame.bottom + 5;
  const read = tile => [tile.querySelector(".verdict bdi")?.textContent, !!tile.querySelector(".yours")];
  return [...document.querySelectorAll("#grid .tile")]
    .filter(tile => isSeen(tile.getBoundingClientRect()))
    .sort((one, other) => one.ariaPosInSet - other.ariaPosInSet)
    .map(tile => [tile.id, tile.title, ...read(tile)]);
}"""
SEEN_ALONE = """() => {
  const $ = name => document.querySelector(name), {dataset, ariaBusy} = $("#viewer");
  const waits = dataset.id ? ariaBusy === "true" || $("#activity").textContent === "Saving…" : $("#accept").disabled;
  if ($("#single").hidden || waits) return null;
  window.clock += 1000;
  return [dataset.id, $("#single-verdict .guess bdi")?.textContent];
}"""


class Served(NamedTuple):
    address: str
    process: subprocess.Popen


class Tile(NamedTuple):
    element: str
    id: str
    label: str | None
    is_yours: bool


@contextmanager
def serving(folder, *arguments):
    """`selftaught label`, run in a folder, and stopped at the end as Ctrl+C would."""
    command = [sys.executable, "-m", "selftaught", "label", *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True, preexec_fn=_heed_ctrl_c) as process:
        try:
            yield Served(process.stdout.readline().strip(), process)
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE_MS / 1000)
        finally:
            process.kill()


def with_features(name, folder, every=1):
    """One of the suite's sets as `photos/`, with any features that the experiments kept. Returns its labels."""
    if (kept := ROOT / ".cache" / "features" / name).is_dir():
        shutil.copytree(kept, folder / "run" / CACHE)
    return unpacked(name, folder / "photos", every=every)


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs inherit that it is ignored


class User:
    """`truth` is each id's class. Every key and click is counted, except for the letters of a class's first naming."""

    def __init__(self, page, truth, by_mouse=False):
        self.page, self.truth, self.by_mouse, self.n_actions = page, truth, by_mouse, 0
        page.add_init_script(CLOCK)

    def open(self, address):
        """And wait for whichever screen it leads to."""
        self.page.goto(address)
        self.page.wait_for_selector("#wait", state="hidden", timeout=PATIENCE_MS)

    def press(self, key):
        self.n_actions += 1
        self.page.keyboard.press(key)

    def type(self, text):
        self.n_actions += len(text)
        self.page.keyboard.type(text)

    def click(self, selector, **options):
        self.n_actions += 1
        self.page.locator(selector).click(**options)

    def do(self, key, selector):
        return self.click(selector) if self.by_mouse else self.press(key)

    def wait_for(self, script, **options):
        return self.page.wait_for_function(script, timeout=PATIENCE_MS, polling=10, **options).json_value()

    def wait_until(self, *activities):
        self.wait_for("wanted => wanted.includes(document.getElementById('activity').textContent)", arg=activities)

    def wait_until_saved(self):
        self.wait_until("All saved", "Learning…")

    def wait_until_learned(self):
        self.wait_until("All saved")

    def wait_until_ready(self):
        self.wait_for("() => !/%|features/.test(document.getElementById('hint').textContent)")

    def shortcuts(self):
        script = "options => options.map(one => [one.querySelector('bdi').textContent, one.firstChild.textContent])"
        return dict(self.page.locator("#options > *").evaluate_all(script))

    def name_classes(self, names):
        self.page.locator("#names").fill("\n".join(names))
        self.click("#name-classes")
        self.page.wait_for_selector("#class-rows li")

    def choose_class(self, name):
        keys = self.shortcuts()
        if name not in keys:
            self.page.keyboard.type(name if name[0].isalnum() else f"/{name}")
            self.do("Shift+Enter", "#options >> text=New class")
        elif self.by_mouse:
            self.click(f"#options > * >> nth={list(keys).index(name)}")
        else:
            self.type(keys[name] or name)
            self.press("Enter")
        self.wait_until_saved()

    def look(self):
        """The id and the guess of the one sample that is shown, once it is. There is no id when none is left."""
        return self.wait_for(SEEN_ALONE)

    def shown(self):
        return self.look()[0]

    def answer(self):
        """One question. Returns whether there was any."""
        name, guess = self.look()
        if "Esc" in self.page.locator("#typing-advice").text_content():  # the first guess came as a class was typed
            self.press("Escape")
        if name and guess == self.truth[name]:
            self.do("Enter", "#accept")
        elif name:
            self.choose_class(self.truth[name])
        self.wait_until_learned()
        return bool(name)

    def teach(self, n):
        for _ in range(n):
            self.answer()

    def finish(self, by_screenfuls=False):
        """Until the goal is proven; `by_screenfuls` wherever the page offers that."""
        while self.answer():
            if by_screenfuls and self._offer() == "Review":
                self.click("#next")
                while not self._offer():
                    self.correct_screenful()
                    self.wait_until_learned()
                    self.confirm()
                    self.wait_until_learned()
                    self.page.wait_for_timeout(GLANCE_MS)
                self.click("#to-answer")

    def tiles(self):
        self.wait_for("() => document.getElementById('grid').ariaBusy === 'false' && (window.clock += 1000)")
        return [Tile(*seen) for seen in self.page.evaluate(SEEN_TILES)]

    def correct_screenful(self):
        """Click the wrong tiles of each true class, and choose that class. Returns how many were wrong."""
        wrong = defaultdict(list)
        for tile in self.tiles():
            if tile.label != self.truth[tile.id]:
                wrong[self.truth[tile.id]].append(tile)
        for name, tiles in wrong.items():
            for tile in tiles:
                self.click(f"#{tile.element}")
            self.tiles()
            self.choose_class(name)
        return sum(map(len, wrong.values()))

    def confirm(self):
        if all(tile.is_yours or not tile.label for tile in self.tiles()):
            return self.do(";", "#sort-again")
        self.do("Enter", "#confirm")
        self.wait_until_saved()

    def _offer(self):
        return self.page.locator("#next").text_content()
