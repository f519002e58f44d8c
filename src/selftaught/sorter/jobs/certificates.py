"""What an export's `certificate.json` says: the claim, and what it covers class by class."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from selftaught.base.rows import Array
from selftaught.proof.classes import audited_figures, class_figures, warning_of, weak_classes
from selftaught.proof.prover import Prover
from selftaught.proof.record import AuditRecord, Outcome
from selftaught.proof.sampling import RISK
from selftaught.proof.standing import Opinion
from selftaught.sorter.finisher import certified_by_audit, opinion_of
from selftaught.sorter.goal_record import GoalRecord
from selftaught.sorter.labels.judgements import Judgements, read_record
from selftaught.sorter.run import Run

Statement = dict[str, Any]


def goal_statement(judgements: Judgements, run: Run, places: Array) -> Statement | None:
    """Of the run's samples, which are at these `places` in DATA. None if it has no goal."""
    record, outcome = GoalRecord(judgements), run.outcome
    if (goal := record.goal) is None:
        return None
    at = np.zeros(len(judgements.tracker.dataset), int)
    at[places] = np.arange(len(places))
    predictions = run.predictions()
    classes, guess, doubt = opinion_of(run.model, predictions)
    certified = certified_by_audit(judgements, predictions) if judgements.audited == outcome.fingerprint else None
    with record.standing(places) as standing:
        prover = Prover(
            standing,
            Opinion(classes, guess[at], doubt[at]) if goal.find is None else None,
            len(judgements.second_looks),
            certified and certified._replace(is_in=certified.is_in[at]),
        )
        progress = prover.progress()
    if goal.find is not None:
        figures = {}
    elif prover.certified is None:
        figures = class_figures(prover)
    else:
        audit = read_record(judgements.ledger, outcome.fingerprint)
        figures = _audited(judgements, outcome, audit, places, np.ones(len(places), bool))
    return _statement([str(progress)], asdict(progress), figures, goal.share)


def standing_statement(judgements: Judgements, run: Run) -> Statement | None:
    """What a certified export of a run would carry, if it is of DATA as it was opened."""
    places, result = np.arange(len(judgements.tracker.dataset)), judgements.result
    with judgements.lock:
        if (statement := goal_statement(judgements, run, places)) and statement["is_proven"]:
            return statement
        is_certified = result and result.certified and judgements.audited == run.outcome.fingerprint
        return audit_statement(judgements, run.outcome, places) if is_certified else None


def audit_statement(judgements: Judgements, outcome: Outcome, places: Array) -> Statement:
    """Of a fixed audit that has certified some labels."""
    record = read_record(judgements.ledger, outcome.fingerprint)
    assert record.result is not None and record.result.certified is not None
    certified = record.result.certified
    figures = _audited(judgements, outcome, record, places, outcome.confidence >= certified["min_confidence"])
    return _statement(record.result.verdict, {"certified": certified}, figures, certified["precision"])


def write_statement(path: Path, statement: Statement) -> None:
    path.write_text(json.dumps(statement, indent=2, ensure_ascii=False) + "\n", "utf-8")


def _statement(sentences: list[str], claim: dict[str, Any], figures: dict[str, Any], goal: float) -> Statement:
    head = {"summary": [*sentences, *warning_of(figures, goal)], "confidence": 1 - RISK}
    return head | claim | {"weak_classes": weak_classes(figures, goal), "classes": figures}


def _audited(
    judgements: Judgements, outcome: Outcome, record: AuditRecord, places: Array, is_delivered: Array
) -> dict[str, Any]:
    assert record.result is not None
    said = judgements.said
    labels = np.array([said.get(place, "") for place in places.tolist()], str)
    is_drawn = outcome.mask(record.drawn_ids())
    return audited_figures(outcome.label, labels, is_drawn, is_delivered, record.result.counts or {})
