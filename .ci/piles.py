"""Made-up photos, a spreadsheet and sounds, each taken to a proven export by the installed command. See `installed`."""

import csv
import json
import subprocess
import sys
import sysconfig
import wave
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
from openpyxl import Workbook, load_workbook
from PIL import Image, ImageDraw
from pillow_heif import register_heif_opener

COMMAND = str(Path(sys.executable).with_name("selftaught"))
N_SAMPLES, GOAL, MAX_ROUNDS = 120, 0.85, 8
rng = np.random.default_rng(0)


def photos():
    register_heif_opener()
    truth = {}
    for row in range(N_SAMPLES):
        name, colour = f"{row:03}.{'heic' if row % 40 == 0 else 'jpg'}", ["red", "green", "blue"][row % 3]
        photo, (x, y) = Image.fromarray(rng.integers(90, 160, (64, 96, 3), np.uint8)), rng.integers(5, 20, 2)
        ImageDraw.Draw(photo).ellipse((x, y, x + 60, y + 40), colour)
        photo.save(Path("photos", name))
        truth[name] = colour
    return "photos", "sorted", truth


def spreadsheet():
    book, truth = Workbook(), {}
    book.active.append(["id", "note", "amount"])
    words = {
        "travel": "train taxi hotel flight",
        "food": "lunch coffee bakery dinner",
        "office": "paper toner desk pens",
    }
    for row in range(N_SAMPLES):
        truth[f"r{row:03}"] = topic = list(words)[row % 3]
        note = " ".join(["paid for the", *rng.choice(words[topic].split(), 4), "today"])
        book.active.append([f"r{row:03}", note, round(rng.normal(20 + 30 * (row % 3), 5), 2)])
    book.save("spreadsheet/costs.xlsx")
    return "spreadsheet/costs.xlsx", "sorted.xlsx", truth


def sounds():
    truth, time = {}, np.arange(8000) / 16_000
    for row in range(N_SAMPLES):
        truth[f"{row:03}.wav"], pitch = [("low", 200), ("middle", 900), ("high", 3000)][row % 3]
        tone = np.sin(2 * np.pi * pitch * rng.uniform(0.95, 1.05) * time) + rng.normal(0, 0.1, len(time))
        with wave.open(f"sounds/{row:03}.wav", "wb") as file:
            file.setparams((1, 2, 16_000, 0, "NONE", ""))
            file.writeframes((9000 * tone).astype("<i2").tobytes())
    return "sounds", "sorted", truth


def run(*arguments):
    done = subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, f"selftaught {arguments}:\n{done.stdout}{done.stderr}"
    return done.stdout


def read_rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def answer(path, truth):
    """Fill in the labels file. Says whether any row awaited that."""
    rows = read_rows(path)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"label": truth[row["id"]]} for row in rows)
    return not all(row["label"] for row in rows)


def exported(path):
    """Its labels by id, and its certificate."""
    if path.is_dir():
        labels = {file.name: file.parent.name for file in path.glob("*/*")}
        return labels, json.loads((path / "certificate.json").read_bytes())
    header, *rows = load_workbook(path).active.values
    labels = {row[0]: row[header.index("label")] for row in rows}
    return labels, json.loads(Path(f"{path}.certificate.json").read_bytes())


def sort(make):
    Path(name := make.__name__).mkdir()
    (data, output, truth), labels, folder = make(), f"{name}.csv", f"{name}-run"
    run("suggest", data, "-n", 12, "-o", labels)
    answer(labels, truth)
    run("fit", data, "--labels", labels, "-o", folder)
    for _ in range(MAX_ROUNDS):
        run("finish", folder, "--goal", GOAL)
        if not answer(labels, truth):
            break
    run("export", folder, "-o", f"{name}-{output}", "--certified")
    given, certificate = exported(Path(f"{name}-{output}"))
    n_right, n_asked = sum(given.get(one) == label for one, label in truth.items()), len(read_rows(labels))
    assert certificate["is_proven"] and n_right >= GOAL * N_SAMPLES and n_asked < N_SAMPLES, (n_right, certificate)
    print(f"  {name}: proven after {n_asked} answers, and {n_right} of {N_SAMPLES} are right", flush=True)


def check_app():
    command = [COMMAND, "label", "sounds", "-o", "sounds-run", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as app:
        try:
            page = build_opener(ProxyHandler({})).open(app.stdout.readline().strip(), timeout=120).read()
        finally:
            app.terminate()
            app.communicate()
    assert b"main.js" in page


if __name__ == "__main__":
    packages = Path(sysconfig.get_path("purelib"))
    missing = [name for name in Path(sys.argv[1]).read_text().split() if not (packages / name).is_file()]
    assert not missing, f"Not installed: {missing}"
    for make in photos, spreadsheet, sounds:
        sort(make)
    check_app()
