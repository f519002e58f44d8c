"""Sorts TrashNet in the app, answering from its own labels, and photographs each step for the docs."""

import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.user import CHROMIUM, PATIENCE_MS, QUIET, User, serving, with_features
from experiments.harness import ROOT

N_ANSWERED = 30


def photograph(page, name):
    page.wait_for_timeout(1500)
    page.screenshot(path=ROOT / "docs" / "pictures" / f"app-{name}", **({"quality": 82} if "jpg" in name else {}))


def point_at_a_sample(page):
    page.wait_for_selector("#map-empty:empty", state="attached", timeout=PATIENCE_MS)
    for across in range(700, 300, -8):
        page.mouse.move(across, 400)
        page.wait_for_timeout(300)
        if page.is_visible("#card"):
            return


def sort_and_photograph(user):
    page = user.page
    user.name_classes(sorted(set(user.truth.values())))
    page.wait_for_selector("#class-rows img", timeout=10 * PATIENCE_MS)
    photograph(page, "classes.jpg")
    user.click("#start-answering")
    user.teach(N_ANSWERED)
    photograph(page, "answer.jpg")
    user.press(">")
    user.correct_screenful()
    for tile in [tile for tile in user.tiles() if not tile.is_yours][1:4]:
        user.click(f"#{tile.element}")
    photograph(page, "review.jpg")
    user.press(">")
    point_at_a_sample(page)
    photograph(page, "map.png")
    user.click("#to-answer")
    user.finish(by_screenfuls=True)
    user.press("Enter")
    page.wait_for_selector("#counts", timeout=PATIENCE_MS)
    photograph(page, "export.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        truth = with_features("trashnet", Path(scratch))
        user = User(playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET).new_page(), truth)
        with serving(scratch, "photos", "--download") as served:
            user.open(served.address)
            sort_and_photograph(user)
