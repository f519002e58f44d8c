"""A small table of texts and its labels file, in the current folder."""

from pathlib import Path

import pandas as pd

from tests.made_up import sentences

TEXTS, TOPICS = sentences(40)

FIT = "fit", "texts.csv", "--features", "words", "--labels"

FIRST = dict(zip(TEXTS[1:7], TOPICS[1:7]))


def write_table(texts, **columns):
    pd.DataFrame({"text": texts, **columns}).to_csv("texts.csv", index=False)


def write_labels(pairs, path="labels.csv"):
    Path(path).write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in pairs))


def append(line, path="labels.csv"):
    Path(path).write_text(Path(path).read_text() + line + "\n")


def given():
    """By text, as the run has them."""
    predictions = pd.read_csv("run/predictions.csv").assign(text=pd.read_csv("texts.csv").text)
    return predictions.query("status == 'labeled'").set_index("text").label.to_dict()


def snapshot():
    return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file() and "cache" not in str(file)}


def said(sorter):
    return {one["id"]: one["label"] for one in sorter.predictions() if one["status"] == "labeled"}
