"""Both pages, in a real browser."""

from pathlib import Path

import pandas as pd

from selftaught import read_data


def test_labelling_by_keyboard_and_click_saves_a_file_that_fit_reads(cli, folder, page):
    cli("suggest", "pile", "-n", 6)
    page.goto(Path("labels.html").resolve().as_uri())
    for typed in "=1+1", '<b>"é", x</script>', "ZERO":
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    page.keyboard.type("tw")
    for key in "Tab", "Enter", "ArrowDown":
        page.keyboard.press(key)
    page.get_by_role("button", name="one", exact=True).click()
    assert page.inner_text("#progress") == "5 of 6 labelled" and not page.locator("b").count()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("saved.csv")
    asked = [line.split(",")[0] for line in Path("labels.csv").read_text().split()[10:]]
    _, labels, ids = read_data("pile", "saved.csv")
    found = dict(zip(ids, labels))
    assert [found[name] for name in asked] == ["=1+1", '<b>"é", x</script>', "zero", "two", None, "one"]
    assert found["000.png"] == "zero"


def open_labelling_page(cli, page, n):
    """Gives the ids that it asks about."""
    cli("suggest", "pile", "-n", n, "--features", "pixels")
    page.goto(Path("labels.html").resolve().as_uri())
    return page.locator("#samples img").evaluate_all("images => images.map(image => image.alt)")


def labels_shown(page):
    return page.locator("#samples figcaption").all_inner_texts()


def test_labels_outlast_a_reload_and_a_save(cli, folder, page):
    asked = open_labelling_page(cli, page, 4)
    page.keyboard.type("a\nb\n")
    page.reload()
    assert labels_shown(page) == ["a", "b", "", ""]
    page.click("#save")
    page.reload()
    page.keyboard.type("c\nd\n")
    with page.expect_download() as download:
        page.keyboard.press("Enter")  # the last label leads to Save
    assert "That was the last one" in page.inner_text("#end") and "lacks any edit" in page.inner_text("#notice")
    assert read_table(download.value.path()).loc[asked].label.tolist() == ["a", "b", "c", "d"]


def read_table(path, **options):
    return pd.read_csv(path, index_col="id", dtype=str, keep_default_na=False, **options)


def test_merging_keeps_corrections_and_other_columns(cli, folder, page):
    Path("labels.csv").write_text('note;id;label\n"two;\n""lines""";000.png;zero\n;001.png;one\n')
    asked = open_labelling_page(cli, page, 2)
    page.keyboard.type("a\nb\n")
    edited = Path("labels.csv").read_text().replace("001.png;one", "001.png;two")
    Path("labels.csv").write_text(edited.replace(f"{asked[1]};", f"{asked[1]};mine"))
    with page.expect_download() as download:
        page.set_input_files("#file", "labels.csv")
    merged = read_table(download.value.path(), sep=";")
    assert merged.label.to_dict() == {"000.png": "zero", "001.png": "two", asked[0]: "a", asked[1]: "mine"}
    assert merged.note["000.png"] == 'two;\n"lines"' and page.inner_text("#notice").endswith("there: 1.")


def test_what_is_typed_is_what_is_kept(cli, folder, page):
    open_labelling_page(cli, page, 7)
    for step in "zero", "Tab", "Enter", "CAt", "Enter", "ArrowUp", "cat", "ArrowDown", "clicked":
        (page.keyboard.press if step in ("Tab", "Enter", "ArrowUp", "ArrowDown") else page.keyboard.type)(step)
    page.locator("#samples figure").nth(3).click()
    page.dispatch_event("#label", "keydown", {"key": "Enter", "isComposing": True})
    page.get_by_role("button", name="one", exact=True).dblclick()
    assert labels_shown(page) == ["zero", "cat", "clicked", "one", "", "", ""]
    page.keyboard.type("\n\nlast\n")
    assert page.inner_text("#skipped") == "Go to the 2 skipped"
    page.keyboard.type("\nfifth\n")
    assert labels_shown(page)[4:] == ["fifth", "", "last"]


def test_the_report_shows_users_text_as_text(cli, folder, page):
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("zero", "<i>zero</i>"))
    Path("pile/<u>.png").touch()
    cli("fit", "pile", "--labels", "labels.csv")
    page.goto(Path("run/report.html").resolve().as_uri())
    text = page.inner_text("body")
    assert all(part in text for part in ("<i>zero</i>", "<u>.png", "has not been measured", "Learned atoms"))
    assert not page.locator("i, u").count()
    assert page.evaluate("document.images.length > 50 && [...document.images].every(image => image.naturalWidth)")


def test_the_report_opens_with_what_the_audit_showed(cli, folder, page):
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    cli("audit", "run", "-n", 100)
    audited = [line.split(",")[0] for line in Path("audit.csv").read_text().split()[1:]]
    folder[audited[0]] = "<!-- end of result --><i>"
    Path("audit.csv").write_text("id,label\n" + "".join(f"{name},{folder[name]}\n" for name in audited))
    for _ in range(2):
        cli("evaluate", "run", "pile", "--labels", "audit.csv", "--precision", 0.8)
    page.goto(Path("run/report.html").resolve().as_uri())
    assert page.inner_text(".notice").startswith("Certified: all 141") and "Accuracy: " in page.inner_text(".notice")
    assert page.locator(".counts tr").count() == 5 and folder[audited[0]] in page.inner_text(".counts")
    assert not page.locator("i").count()
    assert page.locator("h2").all_inner_texts()[-1] == "How the features were chosen"
