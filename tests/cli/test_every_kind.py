"""Every command, on every kind of DATA, by every method. A new command or kind joins the tables here."""

import base64
import csv
import gzip
import io
import json
import re
import shutil
import struct
import warnings
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import typer
from PIL import ExifTags, Image

from selftaught import load, read_data
from selftaught.cli import app
from selftaught.cli.fit import Method
from selftaught.data.kind import KINDS
from selftaught.model.base_learners import BASE_LEARNERS, BaseLearner
from selftaught.views import VIEWS
from tests.app.client import Client
from tests.made_up import orders, sentences
from tests.made_up_sounds import write_clips
from tests.toy import base_learner

pytestmark = pytest.mark.usefixtures("remembered_views")
NAMES, N_SAMPLES, N_LABELED = ["zero", "one", "two"], 60, 9
PAPERS_METHODS = ["self-taught", "src", "bootstrap"]
LOOP = [
    "suggest {data} -n 4 -o first.csv",
    "fit {data} --labels labels.csv --method {method}",
    "suggest {data} --model run -n 4 -o next.csv",
    "audit run -n 10",
    "evaluate run {data} --labels truth.csv --json",
    "export run -o sorted --min-confidence 0.6",
    "predict run {data}",
    "encode run {data} -o features.npy",
    "search run --like {first} -n 3",
]
ENCODERS = [
    "learn {data} --components 6 --epochs 1",
    "encode encoder.npz {data}",
    "compare encoder.npz --on {data}",
]


def grey(image, _):
    return image


def colour(image, _):
    return Image.merge("RGB", [image, image.point(lambda value: value // 2), image.point(lambda value: 255 - value)])


def transparent(image, _):
    ink = Image.new("RGBA", image.size, "navy")
    ink.putalpha(image)
    return ink


def mixed(image, row):
    """Several sizes, proportions and modes."""
    mode, size = ["RGB", "L", "RGBA", "P", "CMYK"][row % 5], [(16, 16), (90, 60), (30, 45), (70, 70)][row % 4]
    return colour(image, row).resize(size).convert(mode)


def as_folder(images):
    Path("pile").mkdir()
    ids = [f"{row:02}.{'jpg' if image.mode == 'CMYK' else 'png'}" for row, image in enumerate(images)]
    for name, image in zip(ids, images):
        image.save(f"pile/{name}")
    return "pile", ids


def as_zip(images):
    folder, ids = as_folder(images)
    return Path(shutil.make_archive("pile", "zip", folder)).name, ids


def as_npy(images):
    np.save("pile.npy", images)
    return "pile.npy", range(len(images))


def as_npz(images):
    np.savez("pile.npz", X=np.float32(images) / 255)
    return "pile.npz", range(len(images))


def as_idx(images):
    pixels = np.array(images)
    Path("pile-idx3-ubyte.gz").write_bytes(gzip.compress(struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes()))
    return "pile-idx3-ubyte.gz", range(len(images))


def as_rows(images):
    np.save("rows.npy", np.reshape(images, (len(images), -1)))
    return "rows.npy", range(len(images))


def as_table(images):
    rows = np.array([image.resize((6, 6)) for image in images]).reshape(len(images), -1)
    np.savetxt("table.csv", rows, "%d", ",", header=",".join(f"p{column}" for column in range(36)), comments="")
    return "table.csv", range(len(images))


CASES = [
    *((look, form, "auto") for look in (grey, colour, transparent) for form in (as_folder, as_zip, as_npy)),
    *((mixed, form, "auto") for form in (as_folder, as_zip)),
    (colour, as_npz, "auto"),
    *((grey, form, "auto") for form in (as_idx, as_rows, as_table)),
    *(
        (look, form, method)
        for method in ("graph", "linear", *PAPERS_METHODS)
        for look, form in ((colour, as_folder), (transparent, as_npy), (grey, as_table))
    ),
]


def texts_as_table(ending, write):
    def form():
        texts, topics = sentences(N_SAMPLES)
        write(pd.DataFrame({"text": texts}), f"texts.{ending}")
        return f"texts.{ending}", range(N_SAMPLES), topics

    return pytest.param(form, id=ending)


def text_files():
    (texts, topics), ids = sentences(N_SAMPLES), [f"{row:02}.txt" for row in range(N_SAMPLES)]
    Path("pile").mkdir()
    for name, text in zip(ids, texts):
        Path("pile", name).write_text(text)
    return "pile", ids, topics


def zipped_text_files():
    folder, ids, topics = text_files()
    return Path(shutil.make_archive("pile", "zip", folder)).name, ids, topics


def mixed_table():
    frame, carriers = orders(N_SAMPLES)
    frame.assign(note=sentences(N_SAMPLES)[0]).to_excel("orders.xlsx", index=False)
    return "orders.xlsx", range(N_SAMPLES), carriers


RECORD_FORMS = [
    texts_as_table("csv", partial(pd.DataFrame.to_csv, index=False)),
    texts_as_table("jsonl", partial(pd.DataFrame.to_json, orient="records", lines=True)),
    texts_as_table("parquet", pd.DataFrame.to_parquet),
    text_files,
    zipped_text_files,
    mixed_table,
]


def write_labels(path, pairs):
    Path(path).write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in pairs))


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def pictures(page):
    urls = re.findall(r'class="sample[^"]*" src="data:image/\w+;base64,([^"]+)"', Path(page).read_text("utf-8"))
    return [Image.open(io.BytesIO(base64.b64decode(url))) for url in urls]


def run_loop(cli, commands, data, ids, classes, method):
    truth = [(str(name), label) for name, label in zip(ids, classes)]
    write_labels("labels.csv", truth[:N_LABELED])
    write_labels("truth.csv", truth)

    printed = [cli(*command.format(data=data, method=method, first=ids[0]).split()) for command in commands]

    result = json.loads(next(text for text in printed if text.startswith("{")))
    assert result["n_evaluated"] == N_SAMPLES - N_LABELED
    assert result["accuracy"] > 0.7 and result["labels_only_accuracy"] > 0.6
    for file in "run/predictions.csv", "predictions.csv":
        assert np.mean([(row["id"], row["label"]) == pair for row, pair in zip(table(file), truth, strict=True)]) > 0.7
    assert len(np.load("features.npy")) == N_SAMPLES and np.isfinite(np.load("features.npy")).all()
    check_export(data, [name for name, _ in truth])
    resume_in_app(data, dict(truth))
    finish(cli, dict(truth))


def finish(cli, truth):
    while "await" in cli("finish", "run", "--goal", "0.7"):
        write_labels("labels.csv", [(row["id"], truth[row["id"]]) for row in table("labels.csv")])
    assert np.mean([truth[row["id"]] == row["label"] for row in table("run/predictions.csv")]) >= 0.7


def check_export(data, ids):
    """Each sample is written once, whole, under the label that the run gave it, and apart if that is unsure."""
    predictions = table("run/predictions.csv")
    row_of = {Path(name).stem.zfill(2): row for row, name in enumerate(ids)}
    originals, rows = read_data(data).samples, []
    for folder in (folder for folder in ("sorted", "sorted-review") if Path(folder).exists()):
        metadata = table(f"{folder}/metadata.csv")
        own = [row_of[Path(one.get("file_name") or one["id"]).stem.zfill(2)] for one in metadata]
        for row, one in zip(own, metadata):
            is_sure = float(predictions[row]["confidence"]) >= 0.6 or one["status"] != "predicted"
            assert is_sure == (folder == "sorted")
            assert one["label"] == predictions[row]["label"] or one["status"] == "audited"
        shared = next(Path(folder).glob("rows.*"), None)
        if shared:
            (samples, labels), whole = rows_of(shared), rows_of(data)[0]
            assert labels == [one["label"] for one in metadata]
            assert samples == [whole[row] for row in own]
        for row, one in zip(own, [] if shared else metadata):
            file = Path(folder, one["file_name"])
            assert file.parent.name == one["label"]
            if Path("pile").is_dir():
                assert file.read_bytes() == Path("pile", ids[row]).read_bytes()
            else:
                np.testing.assert_allclose(read_data_of(file), originals[row], atol=0.01)
        rows += own
    assert sorted(rows) == list(range(N_SAMPLES))


def rows_of(path):
    """A table's or a matrix's rows as another program reads them, and any labels."""
    ending = Path(path).suffix
    if ending in (".npy", ".npz"):
        arrays = np.load(path) if ending == ".npz" else {"X": np.load(path), "y": np.empty(0)}
        return arrays["X"].tolist(), arrays.get("y", np.empty(0)).tolist()
    readers = {".jsonl": partial(pd.read_json, lines=True), ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}
    frame = readers.get(ending, pd.read_csv)(path)
    cells = frame.drop(columns=["id", "label"], errors="ignore").astype(str).fillna("")
    return cells.to_numpy().tolist(), list(frame.get("label", ()))


def read_data_of(file):
    """One image, as DATA's are read."""
    shutil.rmtree("one", ignore_errors=True)
    Path("one").mkdir()
    shutil.copy(file, "one")
    return read_data("one").samples[0]


def resume_in_app(data, truth):
    """The `label` command, short of its browser."""
    with warnings.catch_warnings(action="ignore", category=UserWarning), Client(data) as client:
        client.state()
        client("go_on")
        tile = client.tiles("least_sure")[1][0]
        client.label(tile["handle"], truth[tile["id"]])
        tiles = client.tiles("surest")[1]
        assert np.mean([tile["guess"] == truth[tile["id"]] for tile in tiles]) > 0.7
        assert client("sample", handle=tiles[0]["handle"], why=True)["why"]["mix"]
        assert client.tiles("text", words=tile["id"])[1][0]["id"] == tile["id"]
        assert (
            tile.get("fields") or Image.open(io.BytesIO(client.worker.app.tiles.picture(tile["handle"], 320)[0])).width
        )


@pytest.mark.parametrize("form", RECORD_FORMS)
def test_every_command_on_texts_and_mixed_tables(cli, form):
    data, ids, classes = form()
    run_loop(cli, LOOP, data, ids, classes, "auto")
    assert any(text in Path("first.html").read_text("utf-8") for text in sentences(N_SAMPLES)[0])
    for command in ENCODERS[0], *(f"fit {{data}} --labels labels.csv --method {name}" for name in PAPERS_METHODS):
        assert "takes images or plain numbers" in cli(*command.format(data=data).split(), status=2)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_every_command_on_sounds(cli, is_zipped):
    truth = write_clips("pile", N_SAMPLES, (".wav", ".flac", ".ogg", ".mp3", ".m4a"))
    data = Path(shutil.make_archive("pile", "zip", "pile")).name if is_zipped else "pile"
    run_loop(cli, LOOP, data, list(truth), list(truth.values()), "auto")
    assert len(pictures("first.html")) == Path("first.html").read_text("utf-8").count("data:audio/mpeg") == 4
    for command in ENCODERS[0], *(f"fit {{data}} --labels labels.csv --method {name}" for name in PAPERS_METHODS):
        assert "takes images or plain numbers" in cli(*command.format(data=data).split(), status=2)


@pytest.mark.parametrize(("look", "form", "method"), CASES)
def test_every_command(cli, digits, look, form, method):
    rows = np.flatnonzero(digits.y < 3)[:N_SAMPLES]
    images = [Image.fromarray((15 * digits.images[row]).astype(np.uint8)).resize((16, 16)) for row in rows]
    data, ids = form([look(image, row) for row, image in enumerate(images)])
    run_loop(cli, LOOP + ENCODERS, data, ids, [NAMES[digit] for digit in digits.y[rows]], method)
    assert len(np.load("codes.npy")) == N_SAMPLES and np.isfinite(np.load("codes.npy")).all()
    has_pictures = form not in (as_rows, as_table)
    assert [len(pictures(f"{page}.html")) for page in ("first", "next", "audit")] == [
        n * has_pictures for n in (4, 4, 10)
    ]
    in_colour = [np.ptp(np.asarray(shown.convert("RGB")), axis=2).max() > 30 for shown in pictures("run/report.html")]
    assert bool(in_colour) == has_pictures and any(in_colour) == (look is not grey)


def test_a_new_kind_view_and_base_learner_each_take_one_file_and_one_line(cli, monkeypatch):
    monkeypatch.setitem(KINDS, "tune", "tests.toy.kind:Tunes")
    monkeypatch.setitem(VIEWS, "histogram", "tests.toy.view:Histogram")
    monkeypatch.setitem(BASE_LEARNERS, "toy", BaseLearner("tests.toy.base_learner:fit"))
    rng, ids = np.random.default_rng(0), [f"{row:02}.tune" for row in range(N_SAMPLES)]
    Path("pile").mkdir()
    for row, name in enumerate(ids):
        Path("pile", name).write_text("".join(rng.choice(list(["ABC", "CDE", "EFG"][row % 3]), 16)))
    with patch("tests.toy.base_learner.fit", wraps=base_learner.fit) as toy_fit:
        run_loop(cli, LOOP + ENCODERS, "pile", ids, [NAMES[row % 3] for row in range(N_SAMPLES)], "auto")
    model = load("run")
    assert toy_fit.called and model.sample_kind_ == "tune" and "histogram" in model.pool_.choice.views
    assert Path("pile/00.tune").read_text() in Path("run/report.html").read_text("utf-8")
    assert (model.predict([Path("pile", name) for name in ids[:6]]) == NAMES * 2).all()
    assert "Used the 'histogram' features" in cli(
        "fit", "pile", "--labels", "labels.csv", "--features", "histogram", "-o", "named"
    )


def test_no_command_or_method_is_left_out():
    commands = typer.main.get_command(app).commands
    tested = {command.split()[0] for command in LOOP + ENCODERS} | {"label", "finish"}
    assert tested == set(commands) - {"demo"}  # which takes no DATA
    assert {method for *_, method in CASES} == set(Method)


def test_people_see_the_original_upright_and_in_its_own_proportions(cli, rng):
    Path("pile").mkdir()
    for row in range(12):
        Image.fromarray(rng.integers(256, size=(200, 300, 3), dtype=np.uint8)).save(f"pile/{row:02}.jpg")
    sideways, exif = Image.new("RGB", (600, 200), "blue"), Image.Exif()
    sideways.paste("red", (0, 0, 300, 200))
    exif[ExifTags.Base.Orientation] = 6  # the left side is the top
    sideways.save("pile/tall.jpg", exif=exif)
    write_labels("labels.csv", [("00.jpg", "a"), ("tall.jpg", "b")])
    cli("suggest", "pile", "-n", 13, "-o", "all.csv")
    cli("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
    for page, sizes in ("all.html", {(300, 200), (171, 512)}), ("run/report.html", {(160, 107), (53, 160)}):
        assert {shown.size for shown in pictures(page)} == sizes
        tall = next(shown for shown in pictures(page) if shown.height > shown.width)
        assert np.argmax(tall.getpixel((5, 5))) == 0 and np.argmax(tall.getpixel((5, tall.height - 5))) == 2
