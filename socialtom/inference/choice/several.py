"""What the sampler needs where a choice pays several partners, and so joins an actor's pairs."""

from collections.abc import Mapping, Sequence

import numpy as np

from socialtom.arrays import Bools, Floats, Ints
from socialtom.errors import InputError, located
from socialtom.inference.choice.program import Program
from socialtom.inference.decisions import Decisions
from socialtom.inference.excerpt import Excerpt
from socialtom.lists import starts
from socialtom.theory.several import PartnerTerms
from socialtom.theory.utility import Utility, Values

MAX_PAYMENTS = 6_000_000  # options times partners, in the whole log
_CONFOUNDED = 1000.0  # the variance inflation of a pair's rho, from the actor's other pairs


class SummedTerms:
    """`theory.several`, for many decisions and minds. `cell` is that of each of the shares."""

    def __init__(
        self,
        excerpt: Excerpt,
        utility: Utility,
        features: Mapping[str, Floats],
        free: Sequence[str],
        cell: Ints,
    ) -> None:
        from scipy.sparse import csr_array

        with located(excerpt.log.name):
            self._terms = terms = PartnerTerms.of(utility)
        shares, _, option = excerpt.decisions.shares
        if len(option) > MAX_PAYMENTS:
            raise InputError(
                f"{excerpt.log.name}: its options pay {len(option):,} partners in all, past the "
                f"limit of {MAX_PAYMENTS:,}. Use a part of the log."
            )
        self._features, self._option = features, option
        self._theirs = {k: v[option] for k, v in features.items()} | {
            "partner_payoff": shares.other
        }
        of_options = cell.repeat(shares.n_options)
        first = of_options[np.unique(option, return_index=True)[1]]
        self._once = Program.of(terms.once, {**features, **terms.fixed}, free, first)
        self._each = Program.of(terms.each, self._theirs | terms.fixed, free, of_options)
        self._sum = csr_array((np.ones(len(option)), (option, np.arange(len(option)))))

    def run(self, minds: Floats) -> Floats:
        """As `Program.run`."""
        values = self._once.run(minds)
        for row, each in zip(values, self._each.run(minds), strict=True):
            row += self._sum @ each
        return values

    def table(
        self,
        typical: Mapping[str, float],
        rho: Floats,
        options: Ints,
        columns: Mapping[str, Floats],
    ) -> Floats:
        """As `Utility.table`, for some `options` and with other values in some `columns`."""
        mind: Values = {**typical, "rho": rho}
        theirs = self._sum[options]
        of_option = np.arange(len(options)).repeat(np.diff(theirs.indptr))

        def part(
            k: int, features: Mapping[str, Floats], rows: Ints, places: Ints | slice
        ) -> Floats:
            seen = {name: each[rows, None] for name, each in features.items()}
            seen |= {name: each[places, None] for name, each in columns.items()}
            return np.broadcast_to(self._terms.parts(seen, mind)[k], (len(rows), len(rho)))

        each = np.add.reduceat(part(1, self._theirs, theirs.indices, of_option), theirs.indptr[:-1])
        return part(0, self._features, options, slice(None)) + each

    def of_shares(self, mind: Floats) -> Floats:
        """What each option of each share is worth to one mind, for that partner's sake."""
        return self._each.run(mind)[0]

    def for_the_others(self, mind: Floats) -> Floats:
        """The same, for the sake of the decision's other partners."""
        each = self.of_shares(mind)
        return (self._sum @ each)[self._option] - each


def turns_of(made: Decisions) -> Ints:
    """A turn for each pair, from 0, such that pairs with the same turn share no decision."""
    turns = np.zeros(len(made.pairs), np.int64)
    if not made.pays_several:
        return turns
    shares, decision, _ = made.shares
    order, first = np.argsort(shares.pair, kind="stable"), starts(np.bincount(shares.pair))
    taken = [0] * len(made)  # for each decision, a bit for each turn that one of its pairs has
    for pair in range(len(turns)):
        its, busy = decision[order[first[pair] : first[pair + 1]]].tolist(), 0
        for i in its:
            busy |= taken[i]
        free = ~busy & (busy + 1)
        turns[pair] = free.bit_length() - 1
        for i in its:
            taken[i] |= free
    return turns


def paid_in_step(made: Decisions) -> Bools:
    """Which pairs' payoffs always moved with a fixed mix of those of the actor's other pairs.

    Choices then show only a sum of their rhos, as in a public good that one group shares equally.
    """
    from scipy.sparse import csr_array

    found = np.zeros(len(made.pairs), bool)
    if not made.pays_several:
        return found
    shares, _, option = made.shares
    counts = shares.n_options
    change = shares.other - shares.other[shares.option_start[:-1]].repeat(counts)
    design = csr_array((change, (option, shares.pair.repeat(counts))))
    products = (design.T @ design).tocsr()
    for first, last in zip(made.first_pair, [*made.first_pair[1:], len(found)], strict=True):
        own = products[first:last, first:last].toarray()
        size = np.sqrt(own.diagonal())
        own /= np.outer(size, size).clip(min=1e-300)
        inflation = np.linalg.inv(own + np.eye(len(own)) / _CONFOUNDED**2).diagonal()
        found[first:last] = (inflation > _CONFOUNDED) & (size > 0)
    return found
