"""`suggest`: asking for the labels that would teach most."""

from pathlib import Path

import numpy as np

from selftaught.base.validation import draw_seed
from selftaught.data.labels.reading import JUNK
from selftaught.data.source import Source
from selftaught.estimators.suggestion import suggest_among
from selftaught.model.selection import SelectionSettings
from selftaught.sorter.jobs.labelling import add_rows, check_labels_output, write_labelling_page
from selftaught.sorter.model_settings import ModelSettings
from selftaught.sorter.run import Run
from selftaught.sorter.settings import Settings
from selftaught.sorter.sorter import Sorter
from selftaught.storage.cache import CACHE, Cache
from selftaught.views import network_views
from selftaught.views.networks.hub import Consent


def suggest_labels(
    source: Source,
    labels: Path | None,
    n: int,
    output: Path,
    run: Run | None,
    model_settings: ModelSettings,
    consent: Consent,
) -> int:
    """Add `n` rows to label. The file also gets every label known so far, so that it alone serves a refit."""
    check_labels_output(output, source.path)
    source = source.with_options(labels=[*filter(None, [labels]), output])
    first_labels = labels if run is None else None
    settings = Settings(
        source, run.folder if run else None, first_labels, None, consent, model_settings, fitted=run, only_looks=True
    )
    with Sorter.from_settings(settings) as sorter:
        judgements, samples = sorter.judgements, sorter.dataset.samples
        if run is None:
            samples.store.share(network_views(), Cache(output.parent / CACHE, writable=True))  # for `fit`
        listed = judgements.files.listed_in(output)
        known = judgements.labels if run is None else _known_to(run, sorter, labels, listed)
        is_taken = np.isin(np.arange(len(samples)), [*known, *listed, *judgements.answers])
        features = model_settings.read_features(consent.download)[0] or "auto"
        selection = SelectionSettings(features, "knn", consent, draw_seed(model_settings.seed), n_jobs=None)
        asked = suggest_among(samples, n, is_taken, run and run.model, selection).tolist()
        add_rows(judgements, output, dict(sorted(known.items())) | dict.fromkeys(asked, ""), set())
        classes = [] if run is None else run.model.classes_.astype(str).tolist()
        return write_labelling_page("Label these", judgements, output, classes)


def _known_to(run: Run, sorter: Sorter, labels: Path | None, listed: dict[int, str]) -> dict[int, str]:
    """A file given with --labels may hold just corrections."""
    judgements, samples = sorter.judgements, sorter.dataset.samples
    given = {row: label for row, label in (judgements.files.listed_in(labels) if labels else {}).items() if label}
    known = dict(judgements.labels)
    if judgements.tracker.is_other_pile:  # it may hold the same pixels in another kind of file
        taught = run.metadata.find_labeled(samples)
        rows = np.flatnonzero(taught >= 0)
        known = dict(zip(rows.tolist(), run.model.transduction_[taught[rows]].astype(str).tolist())) | known
        known |= dict.fromkeys(np.flatnonzero(run.metadata.was_junk(samples)).tolist(), JUNK)
    if judgements.files.main is None:  # a file with most of the run's labels once had them all, and lost the rest
        for file in given, listed:
            if 2 * sum(bool(file.get(row)) for row in known) > len(known):
                known = {row: label for row, label in known.items() if file.get(row)}
    return known | given
