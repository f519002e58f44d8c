"""Hearing sounds in the app and on the pages, in Chromium."""

from pathlib import Path

from playwright.sync_api import expect

from benchmarks.user import User, serving
from tests.app.test_browser import CUT_OFF, check_accessibility
from tests.made_up import labels_in
from tests.made_up_sounds import NAMES, sound, write

# Notes the source and the length of each sound that really begins to play.
LISTEN = """
  window.heard = [];
  const play = Audio.prototype.play;
  Audio.prototype.play = async function () {
    await play.call(this);
    heard.push([this.src.split("/").at(-1), this.duration]);
  };
"""


def test_one_key_plays_the_sound_that_is_meant_and_neither_types_nor_saves(cli, page):
    seconds = {f"{row:02}.wav": 3 + row / 8 for row in range(15)}  # by which each is known when it plays
    truth = {name: NAMES[row % 3] for row, name in enumerate(seconds)}
    for row, name in enumerate(truth):
        write(f"pile/{name}", sound(row % 3, row, seconds[name]))
    Path("labels.csv").write_text("id,label\n" + "".join(f"{name},{truth[name]}\n" for name in list(truth)[:3]))
    cli("fit", "pile", "--labels", "labels.csv", "--features", "mfcc")
    user = User(page, truth)
    page.add_init_script(LISTEN)
    page.set_viewport_size({"width": 900, "height": 700})

    def hears(name, slack=0.01):
        assert abs(page.wait_for_function("() => heard.shift()").json_value()[1] - seconds[name]) < slack
        expect(page.locator("img.playing")).to_have_attribute("alt", name)

    with serving(Path.cwd(), "pile") as served:
        user.open(served.address + "#answer")
        first = user.shown()
        user.type("hu")
        user.press("F8")
        hears(first)
        expect(page.locator("#typed")).to_have_value("hu")
        assert len(labels_in(Path("labels.csv"))) == 3
        check_accessibility(page)
        assert not page.evaluate(CUT_OFF)
        user.press("Escape")
        user.answer()
        hears(user.shown())  # by itself
        user.press("F8")
        expect(page.locator("img.playing")).to_have_count(0)

        user.press(">")
        tiles = user.tiles()
        page.hover(f"#{tiles[2].element}")
        user.press("F8")
        hears(tiles[2].id)
        user.press("ArrowRight")
        user.press("F8")
        hears(tiles[0].id)
        assert len(labels_in(Path("labels.csv"))) == 4 and not page.evaluate(CUT_OFF)

    page.goto(Path("run/report.html").resolve().as_uri())
    page.hover("img[alt='01.wav'] >> nth=0")
    user.press("F8")
    hears("01.wav", slack=0.12)
    cli("suggest", "pile", "--model", "run", "-n", 2, "-o", "next.csv")
    page.goto(Path("next.html").resolve().as_uri())
    user.press("F8")
    hears(page.get_attribute("#large img", "alt"), slack=0.12)
