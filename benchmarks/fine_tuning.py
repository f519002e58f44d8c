"""News texts beside SetFit, which fine-tunes the same network on the labels. It needs `pip install setfit`."""

import tempfile

import numpy as np
import pandas as pd
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.measure import timed
from experiments.datasets import only
from experiments.harness import Run
from experiments.piles import draw_labels, path_of
from selftaught import FewLabelClassifier

NETWORK = "sentence-transformers/all-MiniLM-L6-v2"


def by_setfit(texts, y, labeled):
    model = SetFitModel.from_pretrained(NETWORK)
    examples = Dataset.from_dict({"text": [texts[row] for row in labeled], "label": y[labeled]})
    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(scratch, save_strategy="no", report_to="none", show_progress_bar=False)
        Trainer(model, settings, train_dataset=examples).train()
    return np.asarray(model.predict(texts))


def by_selftaught(texts, y, labeled):
    return FewLabelClassifier(pretrained=True, random_state=0).fit(texts, only(y, labeled)).transduction_


def beside_setfit():
    news = pd.read_csv(path_of("news"))[: run.size(None, 100)]
    texts, y = news.text.tolist(), np.unique(news.label, return_inverse=True)[1]
    SetFitModel.from_pretrained(NETWORK)  # neither side's download is timed
    by_selftaught(texts[:50], y[:50], np.arange(20))

    def measure(label_all, labeled):
        seconds, guesses = timed(label_all, texts, y, labeled)
        return 100 * np.delete(guesses == y, labeled).mean(), seconds

    rows = []
    for per_class in run.size([3, 10], [2]):
        draws = [draw_labels(y, per_class, seed) for seed in range(run.size(2, 1))]
        found = [[measure(side, labeled) for side in (by_selftaught, by_setfit)] for labeled in draws]
        rows.append([per_class, *(f"{accuracy:.1f}% in {seconds:.0f} s" for accuracy, seconds in np.mean(found, 0))])
    run.table("setfit", ["Labels a class", "selftaught", "SetFit"], rows)


if __name__ == "__main__":
    run = Run("results/suite.md", __doc__)
    run.do(beside_setfit)
