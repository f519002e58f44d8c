"""The app's way to a goal, without a browser."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.app.client import Client
from tests.made_up import clusters

pytestmark = pytest.mark.usefixtures("cli")
X, NAMES = clusters(300)


def answer_all(client, until=lambda tile: False):
    while (upcoming := client.state()["upcoming"]) and not until(upcoming[0]):
        client.label(upcoming[0]["handle"], NAMES[upcoming[0]["handle"]])
    return upcoming[0] if upcoming else None


def test_teaching_goes_on_to_a_proof_and_drawn_samples_show_no_guess_anywhere():
    np.save("pile.npy", X)
    with Client("pile.npy", goal=0.85) as client:
        client.state()
        drawn = client.worker.app.judgements
        row = answer_all(client, lambda tile: tile["handle"] in drawn.drawn_rows)["handle"]
    with Client("pile.npy") as client:
        state = client.state()
        assert state["upcoming"][0]["handle"] == row and "guess" not in state["upcoming"][0]
        assert state["goal"]["n_remaining"] > 0 and state["goal"]["stage"] == "asking"
        assert not client("sample", handle=row, why=True)["why"]["mix"] and state["goal"]["is_blind"]
        assert [tile.get("guess") for tile in client.tiles("text", words=str(row))[1] if tile["handle"] == row] == [
            None
        ]
        assert row not in client.wait_for(lambda drawn: "x" in drawn, "pile_map")["handles"]
        stale = {"handle": row, "guess": NAMES[row], "mates": []}  # as a list from before the draw shows it
        assert client.confirm([stale])["message"].startswith("Confirmed 0 guesses. Left out 1 ")
        client("label_all", list=client.tiles("text", words=str(row))[0], label="(junk)")
        assert client("sample", handle=row)["tile"]["label"] is None
        assert row not in [tile["handle"] for tile in client.tiles("least_sure")[1]]

        client.label(row, "slip")
        assert "guess" not in client("undo")["tile"]
        assert answer_all(client) is None
        goal = client.state()["goal"]
        assert goal["stage"] == "proven" and goal["text"].startswith("At least 85% of all 300 labels are right")
        assert client("export", folder="sorted", certified=True)["exported"]["remarks"] == [goal["text"]]
        certificate = json.loads(Path("sorted/certificate.json").read_text())
        assert certificate["is_proven"] and client("certificate")["certificate"] == certificate

        client("set_goal", share=0.99)
        state = client.state()
        assert state["goal"]["stage"] == "asking" and state["upcoming"]
        client("skip", handle=state["upcoming"][0]["handle"])
        assert client.state()["upcoming"][0] != state["upcoming"][0]


def test_screenfuls_answer_the_goals_questions_until_it_needs_blind_ones():
    np.save("pile.npy", X)
    with Client("pile.npy", goal=0.9) as client:
        answer_all(client, lambda _: client.state()["n_given"] >= 20)
        while not (state := client.state())["goal"]["is_blind"]:
            tiles = client.tiles("least_sure")[1][:24]
            assert {tile["handle"] for tile in state["upcoming"]} <= {tile["handle"] for tile in tiles}
            client("label", choices=[{"handle": one["handle"], "label": NAMES[one["handle"]]} for one in tiles])
        assert state["n_given"] < 100


@pytest.mark.parametrize(("estimates", "shown"), [([50, 52, 55, 40], [50, 49, 48, 40]), ([50, 90], [50, 90])])
def test_the_number_counts_down_through_noise_but_not_through_news(monkeypatch, estimates, shown):
    np.save("pile.npy", X)
    with Client("pile.npy") as client:
        answer_all(client, lambda _: client.state()["has_model"])
        finisher, seen = client.worker.app.questions.finisher, []
        ask = finisher.ask
        for estimate in [500, *estimates]:

            def estimating(*arguments, estimate=estimate, **options):
                rows, progress = ask(*arguments, **options)
                return rows, replace(progress, n_remaining=estimate)

            monkeypatch.setattr(finisher, "ask", estimating)
            row = client.state()["upcoming"][0]["handle"]
            client.label(row, NAMES[row])
            seen.append(client.state()["goal"]["n_remaining"])
    assert seen[1:] == shown


def test_the_last_blind_answer_can_be_mended_for_nothing_while_questions_are_at_hand(monkeypatch):
    np.save("pile.npy", X)
    with Client("pile.npy", goal=0.85) as client:
        answer_all(client, lambda tile: tile.get("is_blind"))
        monkeypatch.setattr("selftaught.app.questions.PAUSE_IF_BLIND", 1000)
        for _ in range(10):
            row = client.wait_for(lambda state: state["upcoming"])["upcoming"][0]["handle"]
            for label in "slip", NAMES[row]:
                client.label(row, label)
                client.worker.run(lambda app: None)
        events = client.worker.app.judgements.ledger["proof"].values()
        seen = [answer for event in events for _, _, answer in event.get("verdicts", ())]
    assert seen and "slip" not in seen


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_change_of_goal_can_be_undone():
    def standing():
        state = client.state()
        return state["goal"]["share"], state["goal"]["find"], state["n_given"]

    np.save("pile.npy", X)
    with Client("pile.npy", goal=0.9, find="cat") as client:
        client.state()
        client.label(0, "cat")
        client.label(1, "no")
        client("set_goal", share=0.99, find="")
        assert standing() == (0.99, None, 1)
        assert client("undo")["message"] == "Undid a change to the goal." and standing() == (0.9, "cat", 2)
        client("undo", redo=True)
        assert standing() == (0.99, None, 1)
