"""Our agent in a tournament of the Axelrod library, with and without noise.

The agent is the reciprocator of reciprocators/world.toml, told the library's payoffs and the noise.
It meets the entries of Axelrod's first tournament, and the classic strategies of memory one. Needs
`pip install 'axelrod==4.13.*'`.

ranks.csv  each player's mean score for a turn, and its rank
"""

from pathlib import Path

import axelrod as axl
import pandas as pd

import socialtom as st

WORLD = Path(__file__).with_name("reciprocators") / "world.toml"
MOVES = axl.Action.D, axl.Action.C
CLASSIC = [axl.Cooperator, axl.Defector, axl.GTFT, axl.WinStayLoseShift]


class Reciprocator(axl.Player):
    """A society of two, in which the other's moves are the opponent's."""

    name = "socialtom"
    classifier = axl.Player.classifier | {"stochastic": True, "memory_depth": float("inf")}

    def __init__(self, noise=0.0):
        super().__init__()
        self.noise, self.society = noise, None

    def strategy(self, opponent):
        if not self.history:
            self.society = self.new_society()
        else:  # as the last moves came out, noise and all
            theirs = self.society.resolve(self.decision, MOVES.index(self.history[-1]))
            self.society.resolve(theirs, MOVES.index(opponent.history[-1]))
        me, other = self.society.members
        self.decision = self.society.encounter(me, other)
        return MOVES[me.choose(self.decision)]

    def new_society(self):
        reward, punishment, sucker, temptation = map(float, self.match_attributes["game"].RPST())
        payoffs = [[[punishment] * 2, [temptation, sucker]], [[sucker, temptation], [reward] * 2]]
        changes = {"games.gift.payoffs": payoffs, "games.gift.error": self.noise, "evolution": None}
        changes |= {"groups": {"reciprocators": {"rho": 1}}, "reputation.generation": None}
        seed = int(self._random.randint(0, 2**31))
        return st.Society(WORLD, agents=2, seed=seed, set=changes, collect=False)


def ranks(noise, rivals, turns, repetitions):
    players = [Reciprocator(noise), *(each() for each in rivals)]
    tournament = axl.Tournament(players, turns=turns, repetitions=repetitions, noise=noise, seed=0)
    results = tournament.play(progress_bar=False)
    scores = pd.DataFrame(results.normalised_scores, [each.name for each in players]).mean(axis=1)
    table = scores.rename("score").rename_axis("player").sort_values(ascending=False).reset_index()
    return table.assign(noise=noise, rank=table.index + 1)


def main():
    with st.experiment(__doc__) as args:
        rivals = [*CLASSIC, *([axl.TitForTat] if args.quick else axl.axelrod_first_strategies)]
        size = (30, 1) if args.quick else (200, 5)
        table = pd.concat(ranks(noise, rivals, *size) for noise in (0.0, 0.05))
        table.to_csv(args.out / "ranks.csv", index=False)
        print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
