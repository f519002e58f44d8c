"""audit and evaluate: what is certified, and what is refused."""

import csv
import json
from pathlib import Path

import pytest

from selftaught import accuracy_interval
from selftaught.cli import main

FIT = ("fit", "pile", "--labels", "labels.csv", "--features", "pixels")
EVALUATE = ("evaluate", "run", "pile", "--labels")


def rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def write(path, labels):
    Path(path).write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in labels.items()))


def report():
    return Path("run/report.html").read_text("utf-8")


@pytest.fixture
def guesses(cli, folder):
    cli(*FIT)
    return {row["id"]: row["label"] for row in rows("run/predictions.csv")}


@pytest.fixture
def audit(cli, guesses):
    """Draw rows, and answer the blank ones as the model did, but for the first `n_wrong`."""

    def draw(n, *options, file="audit.csv", n_wrong=0):
        printed = cli("audit", "run", "-n", n, "-o", file, *options)
        labels = {row["id"]: row["label"] for row in rows(file)}
        blank = [name for name, label in labels.items() if not label]
        labels |= {name: "other" if name in blank[:n_wrong] else guesses[name] for name in blank}
        write(file, labels)
        return labels, printed

    return draw


@pytest.fixture
def evaluate(capsys):
    def figures(file="audit.csv", *options):
        assert main([*EVALUATE, file, "--json", *map(str, options)]) == 0
        printed = capsys.readouterr()
        return json.loads(printed.out) | {"notes": printed.err}

    return figures


def test_an_audit_gives_a_certificate_counts_and_a_report(cli, audit, evaluate):
    assert "can at best, with no errors, certify that labels are 97% right" in audit(80)[1]
    result = evaluate()
    confidences = [float(row["confidence"]) for row in rows("run/predictions.csv") if row["status"] == "predicted"]
    assert result["certified"] == {"n": 141, "min_confidence": min(confidences), "precision": 0.95}
    assert sum(count["estimate"] for count in result["counts"].values()) == 150
    assert all(one["interval"][0] <= one["estimate"] <= one["interval"][1] for one in result["counts"].values())
    assert "at least 95% right, with 95% confidence" in cli(*EVALUATE, "audit.csv")
    assert report().count("Certified: all 141") == 1 and "has not been measured" not in report()
    assert report().index("Certified") < report().index("<h2>Classes") < report().index("features were chosen")


@pytest.mark.parametrize("is_deleted", [False, True])
def test_hard_rows_cannot_be_left_out(cli, audit, evaluate, is_deleted):
    labels, _ = audit(80)
    hard, *rest = labels
    write("audit.csv", {name: labels[name] for name in rest} | ({} if is_deleted else {hard: ""}))
    result = evaluate()
    assert (result["accuracy"], result["certified"], result["counts"]) == (1, None, None)
    assert f"no label for 1 of the 80 rows that were drawn into audit.csv ({hard})" in result["notes"]
    if is_deleted:
        assert "audit -n 1 puts back" in result["notes"] and audit(1)[0].keys() == labels.keys()
    write("audit.csv", labels | {hard: "unclear"})
    assert evaluate()["counts"]["unclear"]["interval"][0] == 1


def test_chosen_labels_give_accuracy_alone_and_never_oust_an_audit(audit, evaluate, guesses):
    write("mine.csv", dict(list(guesses.items())[:100]))
    result = evaluate("mine.csv")
    assert (result["certified"], result["counts"]) == (None, None) and "not a random sample" in result["notes"]
    assert "Accuracy: 100.0%" in report() and "fair sample" in report()
    audit(80)
    evaluate()
    assert evaluate("mine.csv")["certified"] is None and "Certified" in report()


def test_only_a_refit_that_changes_the_predictions_voids_the_certificate(cli, audit, evaluate, folder, capsys):
    labels, _ = audit(80)
    evaluate()
    cli(*FIT)
    assert "Certified" in report() and evaluate()["certified"]
    extra = next(name for name in list(folder)[9:] if name not in labels)
    write("labels.csv", {name: folder[name] for name in [*list(folder)[:9], extra]})
    assert main(list(FIT)) == 0 and "are void" in capsys.readouterr().err
    assert "has not been measured" in report()
    assert "predictions have changed" in cli("export", "run", "-o", "sorted", "--certified", status=2)
    assert "trained on every one" in cli(*EVALUATE, "audit.csv", status=2)
    assert {row["id"]: row["label"] for row in rows("labels.csv")}.items() >= labels.items()


def test_answers_that_come_after_a_refit_prove_nothing_and_are_kept(cli, guesses, evaluate):
    cli("audit", "run", "-n", 30)
    cli(*FIT, "--method", "linear")
    write("audit.csv", answers := {row["id"]: guesses[row["id"]] for row in rows("audit.csv")})
    result = evaluate()
    assert result["certified"] is None and "predictions have changed" in result["notes"]
    assert "From 39 labels" in cli(*FIT) and answers.keys() <= {row["id"] for row in rows("labels.csv")}


def test_answers_outlast_a_refit_that_comes_before_evaluate(cli, audit):
    labels, _ = audit(30, n_wrong=30)
    cli(*FIT, "--method", "linear")
    assert {row["id"] for row in rows("run/predictions.csv") if row["label"] == "other"} >= labels.keys()


def test_rows_that_were_drawn_for_other_predictions_are_not_asked_for_again(cli, guesses):
    cli("audit", "run", "-n", 30)
    cli(*FIT, "--method", "linear")
    assert "20 samples await" in cli("audit", "run", "-n", 20, "--seed", 1)


@pytest.mark.parametrize("is_evaluated", [False, True])
def test_an_audit_grows_as_advised_and_all_of_it_counts(audit, evaluate, is_evaluated):
    assert "run this again with -n 75" in audit(25)[1]
    if is_evaluated:
        notes = evaluate()["notes"]
        assert "it has 25" in notes and "selftaught audit run -n 75" in notes and "selftaught finish run" in notes
        assert "selftaught audit RUN -n 75" in report()
    assert "An audit of 100 can" in audit(75)[1]
    result = evaluate()
    assert (result["certified"]["n"], result["n_evaluated"]) == (141, 100) and "finish" not in result["notes"]


def test_a_deleted_audit_comes_back_whatever_the_file_and_seed(cli, guesses):
    cli("audit", "run", "-n", 40)
    first = [row["id"] for row in rows("audit.csv")]
    Path("audit.csv").unlink()
    assert "Put back" in cli("audit", "run", "-n", 50, "--seed", 1, "-o", "again.csv")
    again = [row["id"] for row in rows("again.csv")]
    assert again[:40] == first and len(set(again)) == 50


def test_chosen_labels_beside_an_audit_change_no_figure(audit, evaluate, guesses):
    labels, _ = audit(60, n_wrong=1)
    alone = evaluate()
    others = [name for name in guesses if name not in labels]
    write("both.csv", dict.fromkeys(others[:-1], "other") | labels)
    beside = evaluate("both.csv")
    assert "The other 80 labels" in beside.pop("notes") and beside.items() < alone.items()
    write("all.csv", dict.fromkeys(others, "other") | labels)
    assert evaluate("all.csv")["n_evaluated"] == 141  # with a label for every sample, none was chosen


def test_errors_that_were_seen_still_count(audit, evaluate):
    audit(20, n_wrong=20)
    evaluate()
    audit(100)
    assert evaluate()["certified"] is None


@pytest.mark.parametrize("file", ["audit.csv", "again.csv"])
def test_a_failed_audit_goes_on_with_its_errors(audit, evaluate, file):
    first, _ = audit(45, n_wrong=3)
    assert "Nothing is certified at 95%" in evaluate()["notes"]
    labels, printed = audit(30, "--seed", 1, file=file)
    assert labels.items() > first.items() and "Errors so far: 3" in printed
    result = evaluate(file)
    assert (result["certified"], result["n_correct"], result["n_evaluated"]) == (None, 72, 75)
    audit(66, file=file)
    result = evaluate(file)
    assert result["certified"]["n"] == 141 and result["counts"]["other"]["interval"] == [3, 3]


def test_an_unfinished_audit_that_looks_bad_cannot_be_dropped(audit, evaluate):
    labels, _ = audit(60, n_wrong=10)
    write("audit.csv", dict(list(labels.items())[:20]))
    evaluate()
    assert audit(60, "--seed", 1, file="again.csv")[0].keys() > labels.keys()
    assert evaluate("again.csv")["counts"]["other"]["interval"][0] >= 10


def test_second_thoughts_buy_nothing_and_other_precisions_are_remarked(audit, evaluate, guesses):
    labels, _ = audit(80, n_wrong=9)
    assert evaluate()["certified"] is None
    result = evaluate("audit.csv", "--precision", 0.7)
    assert (
        result["certified"]["precision"] == 0.7 and "Several precisions have been tried (70%, 95%)" in result["notes"]
    )
    write("audit.csv", {name: guesses[name] for name in labels})
    result = evaluate()
    assert (result["certified"], result["accuracy"]) == (None, 1) and "after they were evaluated: 9" in result["notes"]


def test_a_changed_answer_ends_a_certificate_though_the_audit_is_unfinished(cli, audit, evaluate):
    labels, _ = audit(80)
    assert evaluate()["certified"]
    cli("audit", "run", "-n", 10)
    assert "no label for 10 of the 90" in evaluate()["notes"]
    assert "Certified" in cli("export", "run", "-o", "sorted", "--certified")
    write("audit.csv", labels | dict.fromkeys(list(labels)[:30], "other"))
    evaluate()
    assert "no certificate" in cli("export", "run", "-o", "sorted", "--certified", status=2)


@pytest.mark.parametrize(("content", "seed", "has_spare"), [("", 0, False), ("mine", 1, False), ("", 1, True)])
def test_evaluate_outlives_a_ledger_that_it_cannot_read(audit, evaluate, content, seed, has_spare):
    audit(80, "--seed", seed)
    Path("run/ledger.sqlite").write_text(content)
    if not has_spare:
        Path("run/ledger.spare.sqlite").unlink()
    result = evaluate()
    assert result["accuracy"] == 1 and "is damaged" in result["notes"]
    assert bool(result["certified"]) == (has_spare or seed == 0)  # whose draw can be told again
    assert Path("run/ledger.kept.sqlite").read_text() == content


def test_a_certificate_does_not_outlast_the_answers_that_it_rests_on(cli, audit, evaluate):
    labels, _ = audit(80)
    assert evaluate()["certified"]
    write("audit.csv", labels | dict.fromkeys(list(labels)[:30], "other"))
    assert "Evaluate it again" in cli("export", "run", "-o", "sorted", "--certified", status=2)
    assert evaluate()["certified"] is None


def test_an_answer_in_another_case_is_no_new_class(cli, audit):
    labels, _ = audit(3)
    write("audit.csv", {name: label.upper() for name, label in labels.items()})
    for _ in range(2):
        assert "From 12 labels in 3 classes" in cli(*FIT, "--method", "linear")


def test_the_interval_allows_for_an_audit_that_has_grown(audit, evaluate):
    audit(40, n_wrong=4)
    assert evaluate()["interval"] == list(accuracy_interval(36, 40))
    audit(20)
    assert evaluate()["interval"] == list(accuracy_interval(56, 60, 0.99))
