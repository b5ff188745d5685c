"""The chapter's idle helper (14.4.2), its mend by a bystander, and gestures of goodwill."""

import numpy as np
import pytest

from socialtom.scenes import Game, Scene, Trajectory, infer_goal, play

FIELD = Scene(
    map="""
    . . . . . . . . . .
    F . . p . . . . a .
    . . T . . . . . . .
    """,
    objects={"F": "flower", "T": "tree"},
    actor={"move_cost": 1, "stay_cost": 0.1},
    partner={"fails": 0.4, "goals": ["flower"], "reach": 2.5, "reward": 1.5, "stay_cost": 0.1},
)
SOCIAL = [-3, -1, 1, 3]
WITNESS = {"level": 0, "matters_to": "helpers", "rho": SOCIAL, "meta_reward": "helpful"}
MENDED = {"rho": [*SOCIAL, 0], "theta": [1, 2, 4], "witness": WITNESS}


def judged(moves, **hypotheses):
    seen = Trajectory.from_moves(FIELD, actor=moves, partner=". L . . L . L .")
    return infer_goal(seen, **hypotheses).goal.iloc[-1]


def test_the_published_model_is_sure_that_an_idle_agent_helps_and_is_blind_to_a_gesture():
    published = {"rho": SOCIAL, "bystander": False}
    assert judged(".", **published).help > 0.99
    assert judged("L L", **published).help <= judged(".", **published).help
    assert judged(".", bystander=False).help > 0.9


def test_by_default_an_agent_who_only_stands_far_off_is_a_bystander():
    for idle in judged("."), judged(".", rho=SOCIAL, bystander=True):
        assert idle.help < 0.35 < 0.5 < idle.neither
    assert "neither" not in judged(".", rho=SOCIAL)


@pytest.mark.parametrize("beta", [0.5, 2, 50])
@pytest.mark.parametrize(
    ("map", "partner"),
    [
        (".#a#.\n.#o#.\np...S", "R4"),  # a hinderer would have plugged the way
        (".#a#.\np.o.S\n.#.#.", "R.4"),  # a helper would have cleared it
        ("p...S\n.....\n..a..", "R.RRR"),
    ],
)
def test_never_moving_makes_help_no_likelier_than_indifference(map, partner, beta):
    seen = Trajectory.from_moves(Scene(map=map, time_limit=8), partner=partner)
    goal = infer_goal(seen, beta=beta).goal
    assert (goal.help < goal.neither).all()


def test_resting_after_a_good_deed_does_not_undo_it():
    scene = Scene(map="##a####\np.o...S\n##.####\n##.####", partner={"fails": 0.5})
    seen = Trajectory.from_moves(scene, actor="D D", partner="R . R . R . . R . . R . R")
    assert infer_goal(seen).goal.help.iloc[-1] > 0.8


def test_a_deliberate_bystander_never_acts():
    assert set(play(FIELD, deliberate=True, steps=9).moves["actor"].split()) == {"."}


def test_a_step_or_two_towards_the_partner_signals_goodwill_and_a_step_away_does_not():
    idle, away, one, two = (judged(moves, **MENDED).help for moves in (".", "R", "L", "L L"))
    assert idle < away < 0.5 < one < 0.9 < two


def test_only_a_helper_who_minds_the_witness_gestures():
    def approach(**mind):
        ends = (play(FIELD, **mind, witness=WITNESS, steps=8, seed=s).frames[-1] for s in range(30))
        return np.mean([8 - end.actor[1] for end in ends])

    assert 1.5 < approach(rho=1, theta=4) < 5  # the partner is 8 steps off by then
    assert approach(rho=1, theta=0) < 0.75
    assert approach(rho=0, theta=4) < 0.75


class Favour(Game):
    """One choice. A favour costs 1, is worth 2 to the partner, and comes off 3 times in 4."""

    actor_actions, partner_actions, discount = ("pass", "try"), ("wait",), 1.0

    def starts(self):
        return [(0,)]

    def step(self, state, actor, partner):
        return {(1,): 0.25, (2,): 0.75} if actor == "try" else {(1,): 1.0}

    def rewards(self, state, actor, partner, after, goal):
        return -1.0 * (actor == "try"), 2.0 * (after == (2,))

    def is_over(self, state):
        return state != (0,)


def test_what_a_move_does_for_a_reputation_is_as_worked_out_by_hand():
    def tries(rho, standing=0.0):
        return 1 / (1 + np.exp(-2 * (1.5 * rho - 1 + standing)))

    rho, theta = np.array([-1.0, 1.0]), 3.0
    done = 0.75 * tries(rho)  # the witness sees the outcome, and not the attempt
    gain = 0.75 * (rho @ done / done.sum() - rho @ (1 - done) / (1 - done).sum())
    expected = 0.75 * tries(rho, theta * gain)

    seen = Trajectory(Favour(), [(0,), (2,)])
    posterior = infer_goal(seen, rho=rho, theta=theta, witness={"rho": rho})
    np.testing.assert_allclose(posterior.rho.iloc[-1], expected / expected.sum())
    assert posterior.log_evidence == pytest.approx(np.log(expected.mean()))
