"""The main path in Firefox, which Playwright cannot drive as it is installed."""

import shutil
import time

import pandas as pd
import pytest

from benchmarks.user import serving
from tests.made_up import labels_in

pytestmark = pytest.mark.release
webdriver = pytest.importorskip("selenium.webdriver")
WebDriverWait = pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait

FIREFOX, DRIVER = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")


@pytest.fixture
def firefox():
    if not (FIREFOX and DRIVER):
        pytest.skip("Firefox or geckodriver is not on PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("--headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as browser:
        yield browser


def test_answer_review_map_and_export(tmp_path, folder, firefox):
    def read(script):
        return firefox.execute_script(f"const $ = name => document.querySelector(name); return {script}")

    def wait_for(script):
        return WebDriverWait(firefox, 120, 0.02).until(lambda _: read(script))

    def press(keys):
        time.sleep(0.8)  # to look
        webdriver.ActionChains(firefox).send_keys(keys).perform()
        wait_for("/All saved|Learning/.test($('#activity').textContent)")

    def click(selector):
        wait_for(f"$('{selector}')?.checkVisibility() && !$('{selector}').disabled")
        firefox.find_element("css selector", selector).click()

    def shown():
        wait_for("$('#viewer').dataset.id ? $('#viewer').ariaBusy === 'false' : !$('#accept').disabled")
        return read("$('#viewer').dataset.id")

    with serving(tmp_path, "pile", "--features", "pixels", "--goal", "0.8") as served:
        firefox.get(served.address)
        wait_for("$('#viewer').dataset.id")
        for _ in range(3):
            press(f"{folder[shown()]}{webdriver.Keys.ENTER}")
        wait_for("$('#why .weight') && $('#viewer img').naturalWidth")

        press(">")
        click("#tile-0")
        press(folder[read("$('#tile-0').title")][0] + webdriver.Keys.ENTER)
        wait_for("$('#tile-0 .yours')")
        click("#orders [data-kind=surest]")
        wait_for("$('#grid').ariaBusy === 'false' && $('#tile-5 .guess')")
        n_seen, n_given = (
            int(read("$('#confirm-text').textContent").split()[1]),
            len(labels_in(tmp_path / "labels.csv")),
        )
        press(webdriver.Keys.ENTER)
        wait_for(f"$('#n-given').textContent === '{n_given + n_seen} by you'")

        press(">")
        wait_for("$('#map-title').textContent.endsWith('samples')")
        click("#to-answer")
        while name := shown():
            press(folder[name][0] + webdriver.Keys.ENTER)
        press(webdriver.Keys.ENTER)
        wait_for("$('#counts').checkVisibility()")
        click("#export")
        wait_for("$('#exported').textContent.startsWith('Wrote')")
    exported = pd.read_csv(tmp_path / "sorted/metadata.csv")
    assert len(exported) > 120 and (exported.label == exported.file_name.str[-7:].map(folder)).mean() > 0.97
