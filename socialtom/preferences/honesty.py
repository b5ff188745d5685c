"""A listener who infers where the reward is and what the speaker is like, together (14.4.3).

    p(w, rho, theta | u) ~ p(w, rho, theta) softmax_u(beta * (Q[w, u, rho] + theta * gain[w, u]))

Q is that of `preferences.encounter`, and the gain is that of `theory.reputation`. The reward is
hidden afresh for each utterance, and the speaker stays the same.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from socialtom.arrays import Floats
from socialtom.errors import InputError, did_you_mean
from socialtom.preferences.encounter import SpeechEpisode
from socialtom.preferences.speech import Speech
from socialtom.theory.choice import log_policy, log_total, normalise
from socialtom.theory.posterior import Posterior, Quantities
from socialtom.theory.priors import RHO_GRID, Prior, read_number, read_prior
from socialtom.theory.rules import Reputation
from socialtom.theory.weighing import Method, numbered, weigh
from socialtom.theory.witnesses import Witnesses

_SPEAKER, _LISTENER = 0, 1
THETA_GRID = tuple(range(9))


@dataclass(frozen=True)
class Utterance:
    """One thing that a speaker said.

    Parameters
    ----------
    said
        A place, or None for silence.
    truth
        Where the reward was, if that has come out.
    witnesses
        Who the speaker expects to learn the truth. They have learned it if it is given here. The
        listener is a witness only if named.

    Example
    -------
    >>> lie = Utterance("attic", truth="cellar", witnesses=["cy"])
    >>> lie.said == lie.truth
    False
    """

    said: str | None
    truth: str | None = None
    witnesses: Sequence[str] = ()

    def __post_init__(self) -> None:
        names = self.witnesses
        if not (isinstance(names, list | tuple) and all(isinstance(name, str) for name in names)):
            raise InputError(f"witnesses: give a list of names; got {names!r:.60}.")


@dataclass(frozen=True, eq=False, repr=False)
class SpeakerPosterior(Posterior):
    """The posterior over "rho" and "theta", and over where the reward was at each utterance."""

    places: pd.DataFrame  # utterances, from 1, by places; given all that was heard

    def _tables(self) -> list[pd.DataFrame]:
        return [*super()._tables(), self.places.tail()]


@dataclass(frozen=True)
class _Occasion:
    """One utterance, with what the speaker stood to gain by it."""

    place: str  # in the user's list, for messages
    option: int
    log_prior: Floats  # (n_places,) -inf where the truth has come out otherwise
    gains: Floats  # (n_places, n_options)


class _Speaker:
    """A speaker's policy, and what its witnesses have come to think of it."""

    def __init__(
        self, speech: Speech, beta: float, history: Utterance | Iterable[Utterance]
    ) -> None:
        if not isinstance(speech, Speech):
            raise InputError(f"speech: expected a Speech; got {speech!r:.60}.")
        self.speech, self.episode = speech, SpeechEpisode(speech)
        self.beta = read_number("beta", beta, least=0)
        self.states = [(place,) for place in range(len(speech.places))]
        heard = numbered("utterance", history, Utterance)
        self.was_watched = any(utterance.witnesses for _, utterance in heard)
        self._numbers: dict[str, int] = {}
        # Every belief is about one pair, so witnesses can be numbered as they appear.
        self._witnesses = Witnesses(2, RHO_GRID, Reputation(lookahead=1))
        self._values = self.episode.values(self.states, RHO_GRID)
        self.occasions = [self._hear(place, utterance) for place, utterance in heard]

    def gains(self, witnesses: Sequence[str]) -> Floats:
        """`(n_places, n_options)`: what these witnesses would think on learning the truth."""
        audience = self._audience(witnesses)
        watching = (self.beta, _SPEAKER, _LISTENER, audience, np.ones(len(audience)), 0)
        return np.array([self._witnesses.gains(values, *watching) for values in self._values])

    def log_policy(self, truth: int, gains: Floats, rho: Floats, theta: Floats) -> Floats:
        """`(n_options, n_hypotheses)`."""
        worth = self.episode.values([(truth,)], rho)[0] + gains[truth, :, None] * theta
        return log_policy(worth, self.beta, axis=0)

    def log_joint(self, occasion: _Occasion, values: Quantities) -> Floats:
        """`(n_places, n_hypotheses)`: the log probability of the place and of what was said."""
        joint = np.full((len(self.states), values["rho"].size), -np.inf)
        for truth in np.flatnonzero(np.isfinite(occasion.log_prior)).tolist():
            policy = self.log_policy(truth, occasion.gains, values["rho"], values["theta"])
            joint[truth] = occasion.log_prior[truth] + policy[occasion.option]
        return joint

    def _audience(self, names: Sequence[str]) -> list[int]:
        return [self._numbers.setdefault(name, len(self._numbers)) for name in dict.fromkeys(names)]

    def _index(self, name: str, place: str) -> int:
        places = self.speech.places
        if name not in places:
            raise InputError(f'{place}: "{name}" is not a place.{did_you_mean(str(name), places)}')
        return places.index(name)

    def _hear(self, place: str, utterance: Utterance) -> _Occasion:
        option = 0 if utterance.said is None else 1 + self._index(utterance.said, place)
        log_prior = np.log(self.speech.prior)
        if utterance.truth is not None:
            log_prior[np.arange(log_prior.size) != self._index(utterance.truth, place)] = -np.inf
        occasion = _Occasion(place, option, log_prior, self.gains(utterance.witnesses))
        if audience := self._audience(utterance.witnesses):
            # A witness averages its likelihood over the places that are still possible. Log
            # probabilities are values whose softmax, at a rationality of 1, is that average.
            policy = log_policy(self._values, self.beta, axis=1)
            average = log_total(log_prior[:, None, None] + policy, axis=0)[0]
            self._witnesses.watch(average, 1.0, option, _SPEAKER, _LISTENER, audience, 0)
        return occasion


def predict_speech(
    speech: Speech,
    rho: float,
    theta: float = 0.0,
    *,
    witnesses: Sequence[str] = (),
    history: Iterable[Utterance] = (),
    beta: float = 2.0,
) -> pd.DataFrame:
    """The chance of each thing that a speaker may say.

    Parameters
    ----------
    speech
        The places and the payoffs.
    rho, theta
        Its regard for the listener, and its concern for what witnesses think.
    witnesses
        Who will learn the truth.
    history
        What it has said before, which shapes what they already think of it.
    beta
        Its rationality.

    Returns
    -------
    pandas.DataFrame
        A row for each true place, and a column for each option.

    Example
    -------
    >>> predict_speech(Speech(), rho=-1).loc["left"].idxmax()
    'say right'
    """
    speaker = _Speaker(speech, beta, history)
    gains = speaker.gains(Utterance(None, witnesses=witnesses).witnesses)
    mind = np.array([[read_number("rho", rho)], [read_number("theta", theta, least=0)]])
    rows = [speaker.log_policy(truth, gains, *mind)[:, 0] for (truth,) in speaker.states]
    truths = pd.Index(speech.places, name="truth")
    return pd.DataFrame(np.exp(rows), index=truths, columns=list(speaker.episode.options))


def infer_speaker(
    speech: Speech,
    utterances: Utterance | Iterable[Utterance],
    *,
    rho: Prior = RHO_GRID,
    theta: Prior | None = None,
    beta: float = 2.0,
    method: Method = "auto",
    samples: int | None = None,
    seed: int = 0,
) -> SpeakerPosterior:
    """The joint posterior over the speaker's "rho" and "theta", and over where the rewards are.

    Parameters
    ----------
    speech
        The places and the payoffs.
    utterances
        One `Utterance` or several, in order.
    rho
        A prior, as in `infer_rewards`.
    theta
        The prior of its concern for witnesses: by default 0 to 8 if there were any. With `theta=0`
        the listener is naive, and takes honesty in public at face value.
    beta
        The speaker's rationality.
    method, samples, seed
        As in `infer_rewards`.

    Returns
    -------
    SpeakerPosterior
        A `Posterior` whose `places` has a row for each utterance.

    Example
    -------
    >>> heard = [Utterance("left", truth="right"), Utterance("left")]
    >>> infer_speaker(Speech(), heard).places.loc[2].idxmax()
    'right'
    """
    speaker = _Speaker(speech, beta, utterances)
    if theta is None:
        theta = THETA_GRID if speaker.was_watched else 0.0
    unknowns = {"rho": read_prior("rho", rho), "theta": read_prior("theta", theta, least=0)}

    def evidence(values: Quantities) -> Iterator[tuple[str, Floats]]:
        for occasion in speaker.occasions:
            yield occasion.place, log_total(speaker.log_joint(occasion, values), axis=0)[0]

    posterior = weigh(unknowns, evidence, method=method, samples=samples, start=16_384, seed=seed)
    rows = [
        np.exp(
            normalise(speaker.log_joint(occasion, posterior.values), 0) + posterior.log_prob
        ).sum(axis=1)
        for occasion in speaker.occasions
    ]
    index = pd.RangeIndex(1, len(rows) + 1, name="utterance")
    places = pd.DataFrame(rows, index=index, columns=list(speech.places))
    return SpeakerPosterior(**vars(posterior), places=places)
