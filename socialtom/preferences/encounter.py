"""Telling, lying and staying silent (section 14.4.3), as one decision with a table of values.

The speaker imagines a trusting listener. With K places, that listener hears place u and believes

    b[u, w] ~ prior[w] * (trust * (u == w) + (1 - trust) / K),

learns nothing from silence, and looks in one place by a softmax over `reward * b`. When the reward
is in w, saying u is worth, over silence,

    rho * reward * P(looks in w | u) + wish * b[u, wished] - speaking_cost - lying_cost * (u != w)

where the second term is a meta-reward over the listener's belief (14.27). Reputation is added on
top, as for any other decision, by witnesses who find out where the reward was.
"""

import numpy as np

from socialtom.arrays import Floats
from socialtom.errors import InputError
from socialtom.preferences.speech import Speech
from socialtom.theory.choice import draw, log_policy
from socialtom.theory.encounter import Encounter, Plan, Reward, State


class SpeechEpisode(Encounter):
    """The state is `(place of the reward,)`. Option 0 is silence; option k + 1 names place k."""

    def __init__(self, spec: Speech) -> None:
        self.spec = spec
        self.options = ("stay silent", *(f"say {place}" for place in spec.places))
        n = len(spec.places)
        is_true = np.eye(n)
        heard = spec.prior * (spec.trust * is_true + (1 - spec.trust) / n)
        belief = np.vstack([spec.prior, heard / heard.sum(axis=1, keepdims=True)])
        finds = np.exp(log_policy(spec.reward * belief, spec.listener_beta))
        wished = belief if spec.wished is None else belief[:, [spec.places.index(spec.wished)]]
        costs = np.vstack([np.zeros(n), spec.speaking_cost + spec.lying_cost * (1 - is_true)])
        # Each is (n_places, n_options), and 0 for silence.
        self._speaker = (spec.wish * (wished - wished[0]) - costs).T.copy()
        self._listener = (spec.reward * (finds - finds[0])).T.copy()

    def start(self, rng: np.random.Generator) -> State:
        return (draw(np.log(self.spec.prior), rng),)

    def plan(self, reward: Reward) -> Plan:
        worth = reward(self._speaker, self._listener)
        return lambda states: worth[[self._place(state) for state in states]]

    def payoffs(self, state: State) -> tuple[Floats, Floats]:
        """What each option does for the speaker and for the listener, over silence."""
        place = self._place(state)
        return self._speaker[place], self._listener[place]

    def _place(self, state: State) -> int:
        n = len(self.spec.places)
        if len(state) != 1 or not 0 <= state[0] < n:
            raise InputError(f"the state {list(state)} is not one place, from 0 to {n - 1}.")
        return state[0]
