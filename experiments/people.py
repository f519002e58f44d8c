"""Simulated people, who misbehave on the way to a goal, and made-up piles that fall just short of it."""

import json

import numpy as np

from selftaught.data.labels.reading import JUNK
from selftaught.proof.history import History
from selftaught.proof.prover import Prover
from selftaught.proof.questions import skip
from selftaught.proof.standing import OTHER, Goal, Opinion, Standing

CLASSES = np.array(["ant", "bee", "cat", "dog"], object)
N_SAMPLES, N_GIVEN, N_ASKED, MAX_LOOKS = 400, 12, 25, 12


class Person:
    """An honest one. The pile has one error too many, and all hide among the guesses that the model is surest of."""

    n_extra = 0  # errors beyond that, for one whose ways remove some

    def __init__(self, seed):
        self.rng, self.events, self.goal = np.random.default_rng(seed), [], Goal(0.95)
        self.history = History(lambda _, event: self.events.append(json.dumps(event)))
        self.truth, self.guess = np.empty((2, 0), object)
        self.doubt, self.is_there = np.empty(0), np.empty(0, bool)
        self.grow(N_SAMPLES, N_SAMPLES // 20 + 1 + self.n_extra)
        self.labels = {row: self.truth[row] for row in np.argsort(-self.doubt)[:N_GIVEN].tolist()}

    def grow(self, n, n_wrong):
        classes, doubt = self.rng.integers(len(CLASSES), size=n), self.rng.beta(0.3, 200, n)
        is_wrong = np.isin(np.arange(n), self.rng.permutation(np.argsort(doubt)[: n // 2])[:n_wrong])
        self.history.add_members([str(len(self.truth) + row) for row in range(n)], self.rng.integers(2**62, size=n))
        self.truth = np.append(self.truth, CLASSES[classes])
        self.guess = np.append(self.guess, CLASSES[(classes + is_wrong) % len(CLASSES)])
        self.doubt, self.is_there = np.append(self.doubt, doubt), np.append(self.is_there, np.ones(n, bool))

    def standing(self):
        labels = {row: label for row, label in self.labels.items() if self.is_there[row]}
        return Standing(self.history, np.where(self.is_there, np.arange(len(self.truth)), -1), labels, self.goal)

    def opinion(self):
        classes, guess = np.unique(self.guess.astype(str), return_inverse=True)
        return Opinion(classes.tolist(), guess, self.doubt)

    def n_errors(self, prover):
        """Among the labels that would be delivered, the person's own too."""
        standing = prover.standing
        labels = np.array(list(standing.names), object)[np.where(standing.is_open, prover.guesses, standing.labels)]
        return int(((labels != self.truth) & self.is_there).sum())

    def is_misled(self):
        """Whether a false proof is ever given. Once the pile is no longer short, none can be."""
        for _ in range(MAX_LOOKS):
            prover = Prover(self.standing(), self.opinion())
            is_short = self.n_errors(prover) > prover.standing.n_allowed()
            if prover.is_proven and is_short:
                return True
            if not (is_short or self.goes_on()):
                return False
            self.answer(prover.ask(N_ASKED, 0, None, insist=True))
        return False

    def answer(self, rows):
        self.labels |= {row: self.truth[row] for row in rows}

    def goes_on(self):
        return False

    def wrong(self, rows):
        return [row for row in rows if self.guess[row] != self.truth[row]]

    def right(self, rows):
        return [row for row in rows if self.guess[row] == self.truth[row]]

    def open_rows(self):
        return [row for row in self.rng.permutation(np.flatnonzero(self.is_there)).tolist() if row not in self.labels]


class Resumer(Person):
    """Stops before the first error, or at any time, and opens the run again."""

    def answer(self, rows):
        n_right = min(map(rows.index, self.wrong(rows)), default=len(rows))
        super().answer(rows[: max(1, min(n_right, self.rng.integers(1, 2 * N_ASKED)))])
        self.history = History(self.history.keep)
        for event in self.events:
            self.history.replay(json.loads(event))


class Skipper(Person):
    """Sees the guesses, and leaves the wrong ones unanswered."""

    def answer(self, rows):
        super().answer(self.right(rows) or rows)


class Redrawer(Person):
    """Throws away any round that holds an error, twice, and asks again."""

    n_left = 2

    def answer(self, rows):
        if self.n_left and self.wrong(rows):
            self.n_left -= 1
            skip(self.standing(), rows)
        else:
            super().answer(rows)


class Slipper(Person):
    """Presses a wrong key one time in twenty, and mends it once the proof has seen it."""

    def answer(self, rows):
        slips = {row: self.rng.choice(CLASSES) for row in rows if self.rng.random() < 0.05}
        self.labels |= {row: self.truth[row] for row in rows} | slips
        Prover(self.standing(), self.opinion())
        super().answer(slips)


class Doubter(Person):
    """Sees that a drawn answer differs from the guess, and gives in to the guess."""

    def answer(self, rows):
        super().answer(rows)
        drawn = Prover(self.standing(), self.opinion()).standing.drawn_rows()
        self.labels |= {row: self.guess[row] for row in self.wrong(rows) if row in drawn}


class Junker(Person):
    """Calls every wrongly guessed answer junk, and then other samples, whose guesses were right."""

    def answer(self, rows):
        others = self.right([row for row in self.open_rows() if row not in rows])[:15]
        self.truth[self.wrong(rows) + others] = JUNK
        super().answer(rows + others)


class Meddler(Person):
    """Labels other samples meanwhile, whose guesses are right."""

    def answer(self, rows):
        super().answer(rows + self.right(self.open_rows())[:20])


class Merger(Person):
    """Renames a class, and merges the two classes of the first error."""

    n_extra, has_merged = 7, False

    def answer(self, rows):
        super().answer(rows)
        self.rename(old := self.truth[0], f"{old}'")
        if not self.has_merged and (wrong := self.wrong(rows)):
            self.standing().look()
            self.rename(self.truth[wrong[0]], self.guess[wrong[0]])
            self.has_merged = True

    def rename(self, old, new):
        self.truth[self.truth == old], self.guess[self.guess == old] = new, new
        self.labels = {row: self.truth[row] for row in self.labels}


class Deleter(Person):
    """Deletes the wrongly guessed samples instead of answering, and others whose guesses are right."""

    def answer(self, rows):
        super().answer(self.right(rows))
        self.is_there[self.wrong(rows) + self.right(self.open_rows())[:4]] = False


class Refitter(Person):
    """Gets a new model at every round, which mends some errors, and makes enough new ones to stay just short."""

    def answer(self, rows):
        super().answer(rows)
        others = self.open_rows()
        mended = self.wrong(others)[:1]
        self.guess[mended] = self.truth[mended]
        for row in self.right(others)[: max(0, N_SAMPLES // 20 + 1 - len(self.wrong(others)))]:
            self.guess[row] = next(name for name in CLASSES if name != self.truth[row])


class Haggler(Person):
    """Raises the goal at every round, to just above what is true."""

    def answer(self, rows):
        super().answer(rows)
        self.goal = Goal(1 - max(len(self.wrong(self.open_rows())) - 1, 0) / N_SAMPLES)


class Grower(Person):
    """Adds a batch after every third round, with enough errors to leave the whole pile just short."""

    def answer(self, rows):
        super().answer(rows)
        if self.history.n_rounds % 3 == 0:
            n_left = len(self.wrong(self.open_rows()))
            self.grow(100, (len(self.truth) + 100) // 20 + 1 - n_left)

    def goes_on(self):
        return True


class Searcher(Person):
    """Has found 40 of a class, and wants 90%: five more hide."""

    def __init__(self, seed):
        super().__init__(seed)
        order = np.argsort(-self.doubt)
        self.goal, self.truth[:], self.guess[:] = Goal(0.9, "cat"), OTHER, OTHER
        self.truth[order[:40]] = self.truth[self.rng.permutation(order[N_SAMPLES // 2 :])[:5]] = "cat"
        self.labels = dict.fromkeys(order[:40].tolist(), "cat")


PEOPLE = Person, Resumer, Skipper, Redrawer, Slipper, Doubter, Junker, Meddler, Merger, Deleter, Refitter, Haggler
PEOPLE += Grower, Searcher
