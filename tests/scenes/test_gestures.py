"""The chapter's idle helper (14.4.2), and its mend: a helper who wants to be seen as one."""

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
    assert judged(".", rho=SOCIAL).help > 0.99
    assert judged("L L", rho=SOCIAL).help <= judged(".", rho=SOCIAL).help


def test_an_agent_who_only_stands_far_off_is_read_as_indifferent():
    idle = judged(".", **MENDED)
    assert idle.idxmax() == "neither"
    assert idle.help < 0.45
    assert judged(".", rho=MENDED["rho"]).idxmax() == "help"  # indifference alone is no mend


def test_a_step_or_two_towards_the_partner_signals_goodwill_and_a_step_away_does_not():
    away, idle, one, two = (judged(moves, **MENDED).help for moves in ("R", ".", "L", "L L"))
    assert away < idle < 0.5 < one < 0.9 < two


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
