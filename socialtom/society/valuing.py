"""What each option is worth: to a chooser's own mind, and to each mind that witnesses entertain.

The linear utility is worked out directly, and any other formula as a list of instructions, so that
none needs compiling. A utility that is a Python function is left to NumPy. So is a value that is
not finite, which NumPy's side then explains.
"""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.decorators import subroutine
from socialtom._kernels.lanes import LANES, load, pad, runs_of, spread, store, total
from socialtom._kernels.shared import Shared, floats, ints, part, whole
from socialtom.arrays import Floats
from socialtom.inference.choice.program import SYMBOLS, operate
from socialtom.society.agent_rows import OWN_WEIGHT, RHO, AgentRows, pair_row
from socialtom.society.choices import OpenChoice, Sizes
from socialtom.society.offers import Offers
from socialtom.theory.formula import Formula, Node, Operation, substitute
from socialtom.theory.utility import PAYOFFS
from socialtom.theory.values import weighed, write_values_at

# The instructions that put something on the stack. Any other is a place among the `SYMBOLS`.
_FEATURE, _PAID, _PARAMETER, _NUMBER = range(-4, 0)
_WHOLE, _ONCE, _EACH = range(3)  # the formula, and its `PartnerTerms`


class Valuer(Shared):
    """A world's utility. Its `fallback` has `values_by_numpy` and `utility_by_numpy`."""

    fallback = part(object)
    is_linear = whole()
    is_formula = whole()
    rho = floats()  # the witnesses' grid, padded
    n_rho = whole()
    typical = floats()  # each parameter
    minds = floats(2)  # the same for the chooser, toward each partner
    codes = ints(2)  # an instruction, and which item it takes or how many operands
    starts = ints()  # of the three programs among the codes, and where the last ends
    numbers = floats()
    stack = floats(2)  # its first row is the result

    def __init__(self, offers: Offers, most: Sizes, fallback: object) -> None:
        utility, self.fallback = offers.utility, fallback
        self.is_linear, self.is_formula = utility.is_plain, isinstance(utility.formula, Formula)
        self.rho, self.n_rho = pad(offers.rho), len(offers.rho)
        self.typical = np.array([offers.typical.get(name, 0.0) for name in offers.parameters])
        self.minds = np.empty((most.partners, len(offers.parameters)))
        pushes = {name: (_FEATURE, row) for row, name in enumerate([PAYOFFS[0], *offers.extras])}
        pushes |= {name: (_PARAMETER, row) for row, name in enumerate(offers.parameters)}
        pushes[PAYOFFS[1]] = _PAID, 0
        codes: list[tuple[int, int]] = []
        numbers: list[float] = []

        def emit(node: Node) -> int:
            """Returns how deep a stack it needs."""
            if isinstance(node, Operation):
                depth = max(k + emit(operand) for k, operand in enumerate(node.operands))
                codes.append((SYMBOLS.index(node.symbol), len(node.operands)))
                return depth
            codes.append(pushes[node] if isinstance(node, str) else (_NUMBER, len(numbers)))
            numbers.append(0.0 if isinstance(node, str) else float(node))
            return 1

        trees = [utility.formula.tree] if isinstance(utility.formula, Formula) else []
        trees += [offers.terms.once, offers.terms.each] if offers.terms else []
        starts, depth = [0], 0
        for tree in trees:
            depth = max(depth, emit(substitute(tree, {})))
            starts.append(len(codes))
        self.codes, self.starts = (
            np.array(codes, np.int64).reshape(-1, 2),
            np.array(starts, np.int64),
        )
        self.numbers = np.array(numbers, float)
        self.stack = runs_of(depth + 3, most.options * len(self.rho))


@on_demand
def tabulate(valuer: Valuer, choice: OpenChoice) -> None:
    """Write its `values`, unless it has them."""
    if choice.has_values:
        return
    n_runs = len(valuer.rho) // LANES
    if valuer.is_linear:
        for a in range(choice.n_options):
            own, other = choice.features[0, a], 0.0
            for place in range(choice.n_partners):
                other += choice.paid[place, a]
            for run in range(n_runs):
                store(choice.values, (a, run), weighed(own, other, load(valuer.rho, run)))
    elif valuer.is_formula and _evaluate(valuer, choice, True):
        for a in range(choice.n_options):
            for run in range(n_runs):
                store(choice.values, (a, run), load(valuer.stack, a * n_runs + run))
    else:
        ask(valuer.fallback, "values_by_numpy", choice)
    choice.has_values = True


@on_demand
def write_utility(valuer: Valuer, agents: AgentRows, choice: OpenChoice, chooser: int) -> None:
    """Each option's worth to the `chooser`, with its regard for the partners (14.26)."""
    if not valuer.is_formula or (choice.is_planned and not valuer.is_linear):
        ask(valuer.fallback, "utility_by_numpy", choice, chooser)
        return
    utility, own_weight = choice.utility, 1.0
    for place in range(choice.n_partners):
        row = pair_row(agents, chooser, choice.partners[place])
        own_weight = agents.pairs.rows[row, OWN_WEIGHT]
        for k in range(len(valuer.typical)):
            valuer.minds[place, k] = agents.pairs.rows[row, RHO + k]
    if choice.is_planned:
        grid = valuer.rho[: valuer.n_rho]
        write_values_at(choice.values, grid, valuer.minds[0, 0], utility[: choice.n_options])
    elif valuer.is_linear:
        for a in range(choice.n_options):
            utility[a] = own_weight * choice.features[0, a]
            for place in range(choice.n_partners):
                utility[a] = weighed(utility[a], choice.paid[place, a], valuer.minds[place, 0])
    elif _evaluate(valuer, choice, False):
        for a in range(choice.n_options):
            utility[a] = valuer.stack[0, a * LANES]
    else:
        ask(valuer.fallback, "utility_by_numpy", choice, chooser)


@on_demand
def _evaluate(valuer: Valuer, choice: OpenChoice, for_witnesses: bool) -> bool:
    """Leave the formula's values on the stack, and say whether all are finite.

    Each option has a whole row of rho if it is `for_witnesses`, and otherwise one run of lanes.
    """
    stack, starts, is_several = valuer.stack, valuer.starts, choice.n_partners > 1
    n_runs = len(valuer.rho) // LANES if for_witnesses else 1
    size, top = choice.n_options * n_runs, -1
    for term in range(choice.n_partners + 1 if is_several else 1):
        program = (_EACH if term else _ONCE) if is_several else _WHOLE
        place = max(term - 1, 0)
        mind = valuer.typical if for_witnesses else valuer.minds[place]
        for k in range(starts[program], starts[program + 1]):
            code, which = valuer.codes[k, 0], valuer.codes[k, 1]
            top += 1 if code < 0 else 1 - which
            if code >= 0:
                operate(code, stack[top], stack[top + 1], stack[-1], size * LANES)
            elif for_witnesses and code == _PARAMETER and which == 0:
                for a in range(choice.n_options):
                    for run in range(n_runs):
                        store(stack, (top, a * n_runs + run), load(valuer.rho, run))
            elif code == _FEATURE or code == _PAID:  # noqa: SIM109
                row = choice.paid[place] if code == _PAID else choice.features[which]
                for a in range(choice.n_options):
                    _fill(stack[top], a * n_runs, n_runs, row[a])
            else:
                number = mind[which] if code == _PARAMETER else valuer.numbers[which]
                _fill(stack[top], 0, size, number)
        if term:
            top = 0
            for run in range(size):
                store(stack, run, load(stack, run) + load(stack, (1, run)))
    check = spread(0.0)
    for run in range(size):
        check += 0.0 * load(stack, run)
    return bool(total(check) == 0.0)


@subroutine
def _fill(row: Floats, first: int, n_runs: int, number: float) -> None:
    for run in range(first, first + n_runs):
        store(row, run, spread(number))
