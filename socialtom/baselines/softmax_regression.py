"""Multinomial logistic regression on cues, for labels or for shares of belief."""

from dataclasses import dataclass

import numpy as np

from socialtom.arrays import Floats
from socialtom.theory.choice import log_policy


@dataclass(frozen=True, eq=False)
class SoftmaxRegression:
    """`P(option | cues) = softmax(intercepts + cues @ weights)`."""

    weights: Floats  # (n_cues, n_options)
    intercepts: Floats  # (n_options,); -inf for an option that training never showed

    def log_predict(self, cues: Floats) -> Floats:
        """`(n_rows, n_options)` log probabilities."""
        return log_policy(self.intercepts + cues @ self.weights, 1.0)


def fit_softmax(cues: Floats, shares: Floats, penalty: float) -> SoftmaxRegression:
    """Minimise cross-entropy with `shares (n_rows, n_options)`, plus a ridge `penalty` above 0.

    The penalty is on the weights of standardised cues, so their units do not matter.
    """
    import sklearn
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    # Before scikit-learn 1.6, the quicker solver fits each option against the rest, and no softmax.
    version = tuple(map(int, sklearn.__version__.split(".")[:2]))
    solver = "newton-cholesky" if version >= (1, 6) else "newton-cg"
    weights = np.zeros((cues.shape[1], shares.shape[1]))
    intercepts = np.where(shares.any(axis=0), 0.0, -np.inf)
    # A row whose belief is divided counts as one weighted example of each option.
    row, option = np.nonzero(shares)
    if len(np.unique(option)) > 1:
        scaler = StandardScaler()
        standard = scaler.fit_transform(cues)
        model = LogisticRegression(C=1 / penalty, solver=solver, tol=1e-6)
        model.fit(standard[row], option, sample_weight=shares[row, option])
        # With two options, scikit-learn keeps only the second's weights.
        fitted = model.classes_[-len(model.coef_) :]
        weights[:, fitted] = model.coef_.T / scaler.scale_[:, None]
        intercepts[fitted] = model.intercept_ - scaler.mean_ @ weights[:, fitted]
    return SoftmaxRegression(weights, intercepts)
