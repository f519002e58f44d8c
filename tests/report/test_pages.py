"""Both pages, in a real browser."""

from pathlib import Path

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


def test_the_report_shows_users_text_as_text(cli, folder, page):
    Path("labels.csv").write_text(Path("labels.csv").read_text().replace("zero", "<i>zero</i>"))
    Path("pile/<u>.png").touch()
    cli("fit", "pile", "--labels", "labels.csv")
    page.goto(Path("run/report.html").resolve().as_uri())
    text = page.inner_text("body")
    assert all(part in text for part in ("<i>zero</i>", "<u>.png", "Accuracy is not known yet", "Learned atoms"))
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
