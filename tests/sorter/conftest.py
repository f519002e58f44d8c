"""A run that is fitted on the small table."""

import pytest

from selftaught import Sorter
from tests.sorter.table import FIT, TEXTS, TOPICS, write_labels, write_table


@pytest.fixture
def fitted(cli):
    write_table(TEXTS[1:])
    write_labels(enumerate(TOPICS[1:7]))
    cli(*FIT, "labels.csv")


@pytest.fixture
def sorter(fitted):
    with Sorter("texts.csv", "run", labels="labels.csv") as sorter:
        yield sorter
