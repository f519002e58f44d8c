"""The real page, on the real server, in Chromium."""

import json
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect
from sklearn.datasets import load_digits

from benchmarks.user import PATIENCE_MS, User, serving
from experiments.datasets import unpacked
from experiments.harness import ROOT
from selftaught.storage.ledger import Ledger
from tests.app.typist import Typist, saved_by_the_app
from tests.made_up import labels_in, sentences

AXE = ROOT / "node_modules" / "axe-core" / "axe.min.js"
MARKUP = '<img src=x>"é"'
# The controls and class names that are cut short, or lie outside what holds them.
CUT_OFF = """() => [...document.querySelectorAll("button:not(.tile), input, bdi")].filter(node => {
  const holder = node.parentElement.closest("button, .tile, .bar, .sheet, #options, #lists, header, footer, body");
  const box = node.getBoundingClientRect(), room = holder.getBoundingClientRect();
  const isBeside = box.left < room.left - 1 || box.right > room.right + 1;
  const isBeneath = holder.matches("button, .tile, .bar") && box.bottom > room.bottom + 1;
  return box.width && (isBeside || isBeneath || (!node.closest(".strip") && box.right > innerWidth));
}).map(node => node.id || node.textContent)"""
A_POINT = """() => {
  const plot = document.getElementById("plot");
  const {data} = plot.getContext("2d").getImageData(0, 0, plot.width, plot.height);
  const pixel = new Uint32Array(data.buffer).findIndex(Boolean);
  return pixel > 0 && [pixel % plot.width, Math.floor(pixel / plot.width)];
}"""
expect.set_options(timeout=60_000)


def labels_on_disk(folder):
    return labels_in(folder / "labels.csv")


def check_accessibility(page):
    """In both colour schemes, where `npm install` has brought the checker."""
    if not AXE.exists():
        return
    page.evaluate(AXE.read_text("utf-8"))
    for scheme in "dark", "light":
        page.emulate_media(color_scheme=scheme)
        found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
        serious = [one for one in found if one["impact"] in ("serious", "critical")]
        assert not [(one["id"], node["html"]) for one in serious for node in one["nodes"]]


def tab_to(user, element_id):
    for _ in range(100):
        if user.page.evaluate("document.activeElement.id") == element_id:
            return
        user.press("Tab")
    pytest.fail(f"Tab never reaches {element_id}")


def press_button(user, element_id):
    expect(user.page.locator(f"#{element_id}")).to_be_enabled()
    if not user.by_mouse:
        tab_to(user, element_id)
    user.do("Enter", f"#{element_id}")


def select(user, tile):
    if user.by_mouse:
        return user.click(f"#{tile.element}")
    while user.page.get_attribute("#grid", "aria-activedescendant") != tile.element:
        user.press("ArrowRight")
    user.press(" ")


def photos(folder):
    return "pile", unpacked("imagenette", folder / "pile", every=4)


def texts(folder, real_data):
    frame = pd.read_csv(real_data / "suite/sms.csv")[:400]
    frame.drop(columns="label").to_csv(folder / "pile.csv", index=False)
    return "pile.csv", frame.label.rename(str).to_dict()


@pytest.mark.parametrize(("kind", "by_mouse"), [("photos", False), ("texts", True)])
def test_from_an_empty_folder_to_a_proven_export_through_a_kill(
    real_data, real_networks, tmp_path, page, kind, by_mouse
):
    data, truth = photos(tmp_path) if kind == "photos" else texts(tmp_path, real_data)
    user = User(page, truth, by_mouse)
    with serving(tmp_path, data, "--download") as served:
        user.open(served.address)
        check_accessibility(page)
        if kind == "texts":  # names for photos would fetch a large network
            user.name_classes(["ham: a message between friends", "spam: an advertisement or a prize"])
            expect(page.locator("#class-rows li:last-child .tile")).to_have_count(8, timeout=PATIENCE_MS)
            check_accessibility(page)
        press_button(user, "start-answering")
        expect(page.locator("#why .weight").first).to_be_visible(timeout=PATIENCE_MS)
        user.teach(18)
        expect(page.locator("#to-go")).to_contain_text("to go")
        check_accessibility(page)

        served.process.kill()
        expect(page.locator("#notices")).to_contain_text("The server is gone")
    n_given = len(given := labels_on_disk(tmp_path))
    assert n_given >= 18 and given.items() <= truth.items()

    with serving(tmp_path, data, "--download") as served:
        user.open(served.address)
        expect(page.locator("#n-given")).to_have_text(f"{n_given} by you")
        user.do("Control+z", "#undo")
        expect(page.locator("#message")).to_contain_text("no label now")
        undone, shown = given.keys() - labels_on_disk(tmp_path).keys(), user.shown()  # one, or a whole stack
        user.answer()
        assert shown in undone and len({given[name] for name in undone}) == 1
        assert given.keys() - undone | {shown} <= labels_on_disk(tmp_path).keys()

        user.do(">", "#to-review")
        for tile in (tiles := user.tiles()):
            if tile.label != truth[tile.id] or tile is tiles[0]:
                select(user, tile)
                user.tiles()
                user.choose_class(truth[tile.id])
        check_accessibility(page)
        user.confirm()
        assert labels_on_disk(tmp_path).keys() >= {tile.id for tile in tiles}

        user.do("<", "#to-answer")
        n_blind = 0
        while (seen := user.look())[0]:
            n_blind += not seen[1]
            assert seen[1] or not page.locator("main .pill:visible").count()
            user.answer()
        expect(page.locator("#viewer")).to_contain_text(f"At least 95% of all {len(truth)} labels are right")
        user.do("Enter", "#accept")
        expect(page.locator("#counts tbody tr")).to_have_count(len(set(truth.values())))
        press_button(user, "export")
        expect(page.locator("#exported")).to_contain_text("At least 95%")
        check_accessibility(page)

    assert labels_on_disk(tmp_path).items() <= truth.items() and n_blind > 5
    table, certificate = ("sorted/metadata.csv", "sorted/") if kind == "photos" else ("sorted.csv", "sorted.csv.")
    exported = pd.read_csv(tmp_path / table, dtype=str)
    ids = exported.iloc[:, 0].map(lambda name: Path(name).name) if kind == "photos" else exported.index.map(str)
    assert len(exported) == len(truth) and (exported.label == ids.map(truth)).mean() >= 0.97
    assert json.loads((tmp_path / f"{certificate}certificate.json").read_text())["n_labeled"] < len(truth) / 2


@pytest.fixture
def user(tmp_path, folder, page):
    with serving(tmp_path, "pile", "--features", "pixels", "--goal", "0.99") as served:
        user = User(page, folder)
        user.open(served.address)
        user.wait_until_learned()
        yield user


def new_labels(user, tmp_path):
    user.wait_until_saved()
    return dict(list(labels_on_disk(tmp_path).items())[9:])


def selected(page):
    return page.locator("#grid [aria-selected=true]").evaluate_all("all => all.map(tile => +tile.id.slice(5)).sort()")


def test_tab_and_enter_in_the_empty_field_set_nothing_aside(user, tmp_path):
    user.shown()
    for key in "/", "Tab", "Enter":
        user.press(key)
    assert "(junk)" not in new_labels(user, tmp_path).values()


def test_answering_with_slips(user, page, tmp_path):
    def answer(*keys):
        name = user.shown()
        for key in keys:
            user.press(key)
        return name

    guess = user.look()[1]
    expected = {answer("Enter", "Enter"): guess}
    expect(page.locator("#message")).to_contain_text(re.compile("Saved|Nothing was saved"))
    skipped = answer(" ")
    answer("Control+z")
    expect(page.locator("#viewer")).to_have_attribute("data-id", skipped)
    expected[answer("Delete", "Enter")] = "(junk)"
    user.wait_for("() => document.getElementById('viewer').ariaBusy === 'false'")
    page.keyboard.type("t\n")  # too soon, and a second Enter must not save the guess in its place
    assert answer("Enter", "Escape") == user.shown()
    for name in "1", "-1", "1-":
        expected[user.shown()] = name
        user.choose_class(name)
    expected[answer(*"-1", "Enter")] = "-1"
    expected[answer("/", *"two", "Tab", "Enter", "Enter")] = "two"
    expected[answer(*"zebra", "Enter", "Tab", "Enter", "Shift+Enter")] = "zebra"
    expected[answer(*"ebr", "Tab", "Enter")] = "zebra"
    expected[answer(*"tow")] = "one"
    page.locator("#typed").fill("on")
    page.locator("#options >> text=one").dblclick()
    expected[user.shown()] = MARKUP
    user.choose_class(MARKUP)
    assert new_labels(user, tmp_path).items() >= expected.items()
    assert Counter(new_labels(user, tmp_path).values()).keys() == set(expected.values())
    assert MARKUP in user.shortcuts() and not page.locator("img[src=x]").count()

    user.click("#viewer")
    assert page.locator("#viewer img").bounding_box()["width"] > page.viewport_size["width"]
    for key in "?", "F2":
        user.press(key)
        check_accessibility(page)
        user.press("Escape")

    # A neighbour is corrected from beneath the sample, and the question waits.
    question, neighbour = user.shown(), page.locator("#why .tile").first.get_attribute("title")
    user.click("#why .tile >> nth=0")
    expect(page.locator("#viewer")).to_have_attribute("data-id", neighbour)
    answer(*"zebra", "Enter")
    expect(page.locator("#viewer")).to_have_attribute("data-id", question)
    assert labels_on_disk(tmp_path)[neighbour] == "zebra"


def test_keys_run_ahead_of_a_slow_server_until_no_sample_is_left_to_see(user, page, tmp_path):
    held, shown = [], []
    page.route("**/actions/label", lambda route: held.append(route))
    for _ in range(12):
        user.wait_for("() => document.getElementById('viewer').ariaBusy === 'false' && (window.clock += 1000)")
        shown.append(page.get_attribute("#viewer", "data-id"))
        page.keyboard.type("z\n")
    assert page.inner_text("#activity") == "Saving…" and len(labels_on_disk(tmp_path)) == 9
    assert shown[-1] is None and "wait for it" in page.inner_text("#message")
    page.unroute("**/actions/label")  # which lets the held request go on
    assert set(new_labels(user, tmp_path).values()) == {"zero"} and new_labels(user, tmp_path).keys() >= {*shown} - {
        None
    }
    assert user.shown() not in shown


def test_reviewing(user, page, tmp_path):
    user.press(">")
    user.click("#stacks")
    tiles = user.tiles()
    user.click("#tile-1")
    user.click("#tile-3", modifiers=["Shift"])
    assert selected(page) == [1, 2, 3]
    for key in "PageDown", "PageDown", "Home", "Escape":
        user.press(key)
        assert key != "Home" or selected(page) == []
    user.tiles()
    page.drag_and_drop("#tile-0", "#tile-7")
    assert selected(page) == [0, 1, 6, 7]
    user.press("Enter")  # before their class
    user.choose_class("odd")
    user.press("Enter")  # one too many
    user.wait_until_learned()
    expect(page.locator("#grid .yours")).to_have_count(4)
    assert [tile.id for tile in user.tiles()] == [tile.id for tile in tiles]  # though the model has changed
    assert [tile.label for tile in user.tiles()[2:6]] == [tile.label for tile in tiles[2:6]]

    user.confirm()
    expected = {tile.id: "odd" if place in (0, 1, 6, 7) else tile.label for place, tile in enumerate(tiles)}
    assert new_labels(user, tmp_path) == expected
    expect(page.locator("#selected")).not_to_contain_text("of 141")
    user.tiles()
    user.press("Control+z")
    expect(page.locator("#grid .yours")).to_have_count(4)
    assert [tile.id for tile in user.tiles()] == [tile.id for tile in tiles] and len(labels_on_disk(tmp_path)) == 13

    for key in "Control+a", "Enter":
        user.press(key)
    expect(page.locator("#question")).to_contain_text("Confirm every guess")
    user.press("Enter")
    assert len(new_labels(user, tmp_path)) == 4
    user.press("End")
    expect(page.locator("#tile-140")).to_be_in_viewport()
    assert page.locator("#grid .tile").count() <= 2 * len(tiles) + 6

    user.click("#class-lists >> text=odd")
    user.press("F2")
    page.keyboard.type("ONE\n")
    expect(page.locator("#class-error")).to_contain_text("merge them")
    page.select_option("#merge-into", "one")
    user.click("#merge")
    expect(page.locator("#list-title")).to_have_text("one")
    expect(page.locator("#orders [aria-pressed=true]")).to_have_text("Least sure")
    assert "odd" not in labels_on_disk(tmp_path).values()
    user.click("#edit-class")
    user.click("#delete-class")
    expect(page.locator("#class-lists button")).to_have_text([re.compile(name) for name in ("two", "zero", "Junk")])
    assert set(labels_on_disk(tmp_path).values()) == {"two", "zero"}


def test_search_map_and_history_are_lists_and_back_and_reload_keep_the_place(user, page, tmp_path):
    user.press(">")
    for key in "PageDown", "PageDown", "PageDown":
        user.tiles()
        user.press(key)
    tiles = user.tiles()
    user.press(",")
    expect(page.locator("#list-title")).to_contain_text("Like ")
    for move in page.go_back, page.reload:
        move()
        expect(page.locator("#list-title")).to_have_text("Everything")
        assert user.tiles() == tiles and tiles[0].element != "tile-0"

    page.keyboard.type("14")
    user.click("#options >> text=Search for")
    expect(page.locator("#list-title")).to_have_text("“14”")
    user.tiles()
    user.press("Control+a")
    user.choose_class("found")
    assert new_labels(user, tmp_path) == {name: "found" for name in user.truth if "14" in name}

    user.click("#queue-lists >> text=History")
    expect(page.locator("#tile-0 .entry")).to_contain_text("found")
    user.click(f"#{(slip := user.tiles()[0]).element}")
    user.choose_class("zero")
    assert labels_on_disk(tmp_path)[slip.id] == "zero"
    check_accessibility(page)

    user.press(">")
    expect(page.locator("#map-title")).to_contain_text("samples")
    box = page.locator("#plot").bounding_box()
    left, top, middle, bottom = box["x"] + 2, box["y"] + 2, box["x"] + box["width"] / 2, box["y"] + box["height"] - 2
    across, down = user.wait_for(A_POINT)
    page.mouse.move(box["x"] + across, box["y"] + down)
    expect(page.locator("#card img")).to_be_visible()
    check_accessibility(page)
    page.mouse.move(left, top)
    page.mouse.down()
    for corner in (middle, top), (middle, bottom), (left, bottom):
        page.mouse.move(*corner)
    page.mouse.up()
    expect(page.locator("#list-title")).to_have_text("From the map")
    assert 10 < int(user.tiles() and page.inner_text("#selected").split()[-1]) < 130


def test_a_labelled_pile_leads_from_its_suspects_to_its_outliers(tmp_path, folder, page):
    wrong = dict.fromkeys([name for name in folder if folder[name] == "zero"][10:40:10], "one")
    Image.new("L", (8, 8)).save(tmp_path / "pile" / "blank.png")
    truth = folder | {"blank.png": "two"}
    pd.DataFrame((truth | wrong).items(), columns=["id", "label"]).to_csv(tmp_path / "labels.csv", index=False)
    user = User(page, truth)
    with serving(tmp_path, "pile", "--features", "pixels") as served:
        user.open(served.address)
        check_accessibility(page)
        expect(page.locator("#to-go")).to_contain_text("to check")
        while (seen := user.look())[0]:
            user.press("Enter" if seen[0] in wrong else " ")
            user.wait_until_learned()
        expect(page.locator("#viewer")).to_contain_text("No label looks wrong")
        expect(page.locator("#to-go")).to_have_text("all labelled")
        assert labels_on_disk(tmp_path) == truth
        user.press("Enter")
        expect(page.locator("#list-title")).to_have_text("Outliers")
        assert user.tiles()
        user.click("#to-review")
        expect(page.locator("#selected")).to_contain_text(f"of {len(truth)}")


def test_a_rows_text_is_whole_in_its_tile(tmp_path, page):
    texts, topics = sentences(60)
    pd.DataFrame({"day": np.arange(60) % 7, "text": texts}).to_csv(tmp_path / "pile.csv", index=False)
    user = User(page, {str(row): topic for row, topic in enumerate(topics)})
    with serving(tmp_path, "pile.csv", "--features", "learned") as served:
        user.open(served.address)
        user.click("#to-review")
        cell = page.locator("#tile-0 dd").last
        assert cell.inner_text() in texts and len(cell.inner_text()) > 30
        assert cell.evaluate("one => one.scrollWidth <= one.clientWidth && one.scrollHeight <= one.clientHeight")


def test_a_search_takes_yes_and_no_from_the_start_and_says_when_finds_have_dried_up(tmp_path, page):
    pd.DataFrame({"text": sentences(200)[0]}).to_csv(tmp_path / "pile.csv", index=False)
    user = User(page, {})
    with serving(tmp_path, "pile.csv", "--features", "words", "--find", "7", "--goal", "0.9") as served:
        user.open(served.address)
        assert user.shown() and user.shortcuts() == {"7": "7", "not 7": "n"}
        expect(page.locator("#unlabel")).to_be_hidden()
        while (n_given := int(page.inner_text("#n-given").split()[0])) < 22:  # a key may come with a first guess
            assert user.shown() and "No find" not in page.inner_text("#hint")
            user.type(["no\n", "yes\n", "n\n"][min(n_given, 2)])
            user.wait_until_learned()
        expect(page.locator("#hint")).to_contain_text("No find in your last 20 answers")
        user.click("#next")
        expect(page.locator("#verdict-text")).to_contain_text("You can export now")
        expect(page.locator("#goal-form")).to_contain_text("% found")
        expect(page.locator("[name=folder]")).to_have_value("sorted.csv")
        user.click("#export")
        expect(page.locator("#exported")).to_contain_text("Wrote")
    assert Counter(labels_on_disk(tmp_path).values()) == {"7": 1, "not 7": 21}
    assert len(pd.read_csv(tmp_path / "sorted.csv")) == 200


def test_an_undone_sample_comes_back_and_a_proof_takes_the_question_away(user, page):
    name = user.shown()
    user.answer()
    user.press("Control+z")
    expect(page.locator("#viewer")).to_have_attribute("data-id", name)

    other = page.context.new_page()
    other.goto(page.url.replace("#answer", "#export"))
    other.fill("[name=share]", "5")  # which the labels alone reach
    other.click("#set-goal")
    page.bring_to_front()
    expect(page.locator("#viewer")).to_contain_text("no more answers are needed")
    user.press("Enter")  # meant for the question
    expect(page.locator("#finish")).to_be_hidden()
    assert not user.shown()
    user.press("Enter")
    expect(page.locator("#verdict-title")).to_contain_text("Done")


def test_two_tabs_and_the_file_agree(user, page, tmp_path):
    other = User(page.context.new_page(), user.truth)
    other.open(page.url)
    assert other.shown() == user.shown()
    user.choose_class("new")
    expect(other.page.locator("#single-verdict .yours bdi")).to_have_text("new")
    assert other.shortcuts() == user.shortcuts()

    (tmp_path / "labels.csv").write_text("id,label\n000.png,a\n000.png,b\n")
    expect(page.locator("#notices")).to_contain_text("is both 'a' and 'b'")
    user.shown()
    user.choose_class("zero")  # which the run keeps until the file is mended
    (tmp_path / "labels.csv").write_text("id,label\n000.png,a\n001.png,b\n")
    for tab in page, other.page:
        expect(tab.locator("#options bdi")).to_have_text(["a", "b", "new", "zero"])
        expect(tab.locator("#notices")).to_be_empty()


def test_a_hundred_long_names_are_whole_and_every_control_fits_900_pixels(user, page, tmp_path):
    rows = [f"{number:03}.png,card_payment_not_recognised_{number}\n" for number in range(100)]
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(rows))
    page.set_viewport_size({"width": 900, "height": 600})
    expect(page.locator("#options .name", has_text="card_payment")).to_have_count(100)
    user.wait_until_learned()
    assert len(set(user.shortcuts().values())) == 100
    for step, last in [
        ("classes", "#class-rows img"),
        ("answer", "#why .pill"),
        ("review", "#grid .pill"),
        ("map", "#legend button"),
        ("export", "#export"),
    ]:
        page.click(f"#to-{step}")
        page.wait_for_selector(last)
        assert page.evaluate(CUT_OFF) == []
    page.click("#to-review")
    page.click("#class-lists button >> nth=0")
    page.wait_for_selector("#edit-class")
    assert page.evaluate(CUT_OFF) == []


def test_a_download_waits_for_a_click_and_takes_no_key(tmp_path, folder, page, hub_cache):
    user = User(page, folder)
    with serving(tmp_path, "pile", "--features", "pretrained") as served:
        page.goto(served.address)
        expect(page.locator("#notices")).to_contain_text("facebook/dinov2-small")
        page.click("#start-now")
        name = user.shown()
        user.choose_class("one")
        page.keyboard.type("no \n\n")
        check_accessibility(page)
        page.click("#notices button >> text=Do without")
        expect(page.locator("#notices")).to_contain_text("was not downloaded")
        assert served.process.wait(60) == 2 and not list(hub_cache.iterdir())
    assert labels_on_disk(tmp_path)[name] == "one"


def test_an_audit_that_a_command_drew_is_answered_blind_and_its_result_shown(cli, tmp_path, folder, page):
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    cli("audit", "run", "-n", 12)
    user = User(page, folder)
    with serving(tmp_path, "pile") as served:
        user.open(served.address)
        expect(page.locator("#to-go")).to_have_text("12 to go")
        while (seen := user.look())[0]:
            assert seen[1] is None
            user.answer()
        user.press("Enter")
        expect(page.locator("#verdict-text")).to_contain_text("Of 12 random guesses")
        page.fill("[name=folder]", "pile/inside")
        page.click("#export")
        expect(page.locator("#exported")).to_contain_text("would be part of the data")
        check_accessibility(page)
        page.click("#leave-audit")
        page.click("#question-yes")
        expect(page.locator("#to-go")).to_contain_text("about")
    assert len(labels_on_disk(tmp_path)) == 21


@pytest.mark.parametrize(
    ("seed", "n_keys"), [(0, 2000), *(pytest.param(seed, 5000, marks=pytest.mark.release) for seed in (1, 2))]
)
def test_a_hasty_typist_saves_nothing_that_was_not_meant(tmp_path, page, seed, n_keys):
    (tmp_path / "pile").mkdir()
    for row, image in enumerate(load_digits().images[:1200]):
        Image.fromarray((image * 15).astype(np.uint8)).save(tmp_path / "pile" / f"{row:04}.png")
    names = ["zero", "one", "two", "three", "four", "five", "six", "seven", "12"]
    (tmp_path / "labels.csv").write_text("id,label\n" + "".join(f"{row:04}.png,{names[row]}\n" for row in range(9)))
    user = User(page, {})
    typist = Typist(page, seed)
    with serving(tmp_path, "pile", "--features", "pixels", "--goal", "1") as served:
        user.open(served.address)
        typist.work(n_keys)
        user.wait_until_saved()
    with closing(Ledger.open(tmp_path / "run" / "ledger.sqlite")) as ledger:
        saved = saved_by_the_app(ledger)
    assert saved - typist.meant == Counter() and saved.total() > n_keys / 20
