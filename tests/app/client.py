"""The app's server side, in this process."""

import math
import time
from pathlib import Path

from selftaught.app.actions import ACTIONS
from selftaught.app.arguments import Arguments
from selftaught.app.worker import Worker
from selftaught.data.source import Source
from selftaught.sorter.jobs.auditing import draw_audit
from selftaught.sorter.run import Run
from selftaught.sorter.settings import Settings


class Client:
    def __init__(self, data="pile", labels=None, run="run", **options):
        source, labels = Source(Path(data)), labels and Path(labels)
        self.worker = Worker(Settings(source, Path(run), labels, usual_labels=Path("labels.csv"), **options))

    def __enter__(self):
        self.worker.start()
        return self

    def __exit__(self, *_):
        self.worker.finish()
        while self.worker.is_ready and self.worker.is_busy:  # or its work goes on in the next test's folder
            time.sleep(0.02)

    def __call__(self, action, **arguments):
        return ACTIONS[action](self.worker, Arguments({"tab": "first"} | arguments))

    def label(self, handle, label, **options):
        return self("label", choices=[{"handle": handle, "label": label}], **{"is_new": True} | options)

    def label_tiles(self, tiles, label):
        return self("label", choices=[choice(tile, label) for tile in tiles], is_new=True)

    def confirm(self, tiles):
        return self("confirm", choices=[choice(tile, tile["guess"]) for tile in tiles])

    def state(self):
        """After a pause: the model has learned from every change, and the proof has looked. A download is refused."""
        while not self.worker.has_started.wait(0.02):
            for network in list(self.worker.consent.stages):
                self.worker.consent.answer(network.repository, False)
        if self.worker.failure:
            raise self.worker.failure
        self.worker.run(lambda app: app.questions.keep_up(math.inf))
        assert self.worker.trouble is None
        return self("state")["state"]

    def wait_for(self, is_ready, action="state", **arguments):
        deadline = time.monotonic() + 120
        while not is_ready(answer := (whole := self(action, **arguments)).get("state", whole)):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        return answer

    def tiles(self, kind, **arguments):
        """A list's number, and its first tiles."""
        self.state()
        self.wait_for(lambda _: self.worker.app.lists.structure and not self.worker.app.lists.finding.is_busy)
        number = self.wait_for(lambda opened: "list" in opened, "open_list", kind=kind, **arguments)["list"]
        return number, self("list_page", list=number, start=0, size=500)["tiles"]

    def draw_audit(self, size):
        """As the command does, beside the app."""
        self.state()
        self.worker.run(lambda app: app.learner.settle())
        draw_audit(Run.open(self.worker.settings.run), size, Path("run/audit.csv"), None, seed=0)
        return self.state()

    def audit(self, truth, size):
        state = self.draw_audit(size)
        while state["goal"]["stage"] == "auditing" and (upcoming := state["upcoming"]):
            state = self.label(upcoming[0]["handle"], truth[upcoming[0]["id"]])["state"]
        return self.state()


def choice(tile, label):
    return {"handle": tile["handle"], "label": label, "mates": [mate["handle"] for mate in tile["mates"]]}
