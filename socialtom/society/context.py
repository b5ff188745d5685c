"""All that the kernels of a turn read and change, as one object."""

import numpy as np

from socialtom._kernels.lanes import runs_of
from socialtom._kernels.shared import Shared, floats, ints, part, real, whole
from socialtom.society.agent_rows import AgentRows
from socialtom.society.choices import OpenChoice, Sizes
from socialtom.society.draws import Uniforms
from socialtom.society.offers import Offers
from socialtom.society.recorder import Recorder
from socialtom.society.roster import Roster
from socialtom.society.stock import N_OPTIONS, N_PARTNERS, N_REPLIES, Stock
from socialtom.society.valuing import Valuer
from socialtom.theory.history import Recall, Recollections
from socialtom.theory.recalled import RECALLED
from socialtom.theory.wary import Wariness
from socialtom.theory.witnesses import Witnesses
from socialtom.worlds.by_group import for_anyone
from socialtom.worlds.world import World


class Context(Shared):
    """`hooks` is what the kernels ask whenever Python is needed: see `society.hooks`."""

    hooks = part(object)
    clock = whole()
    n_events = whole()
    draws = part(Uniforms)
    agents = part(AgentRows)
    stock = part(Stock)
    valuer = part(Valuer)
    witnesses = part(Witnesses)
    history = part(Recollections)
    recorder = part(Recorder)

    # The world's settings.
    round_robin = whole()
    watched = real()
    n_bystanders = whole()
    from_anyone = whole()
    partners_if_watched = whole()
    partners_otherwise = whole()
    notice = real()
    has_gossip = whole()
    is_anticipated = whole()
    can_mislead = whole()
    lying_cost = real()
    score = floats(2)  # see `Judgement`
    lookahead = whole()
    patience = real()
    is_wary = whole()
    wary = part(Wariness)
    keeps_history = whole()
    reads_opinions = whole()
    recalled_rows = ints()  # for each of `RECALLED`, its row among a choice's features, or 0
    unknown = floats()  # each feature where no option gives it: NaN if it is recalled, and else 0
    own_audience = whole()  # whether the society overrides the method of that name
    own_reputation_gains = whole()

    # Room to work. Nothing in it lasts while a user's code runs.
    imagined = part(OpenChoice)
    work = floats(3)  # the log of a policy, the policy, and spare rows
    recalls = floats(2)
    recalled = floats(2)
    opinion = floats()
    standing = floats()
    belief = floats()
    expected = floats(2)  # in a game: the chance of each answer, and two spare rows
    # The lists of those who may know of a choice and of those who do, and a place for each agent.
    suspected = ints()
    chances = floats()
    n_suspected = whole()
    informed = ints()
    told = ints()
    credence = floats()
    rows = ints()
    places = ints()  # -1 between uses
    tellers = ints()
    trust = floats()

    def __init__(
        self, world: World, offers: Offers, roster: Roster, witnesses: Witnesses, hooks: object
    ) -> None:
        self.hooks, self.witnesses, self.stock = hooks, witnesses, Stock(world, offers)
        self.draws, self.agents = Uniforms(), AgentRows(world, roster, offers.parameters)
        self.history = Recollections(witnesses if offers.reads_opinions else None)
        self.recorder = Recorder(world.log_columns, offers.extras, self.stock.names)
        self._read_settings(world, offers)
        largest = self.stock.kinds.max(axis=0).tolist()
        n_options = max(largest[N_OPTIONS], largest[N_REPLIES])
        self.most = most = Sizes(
            options=n_options,
            moves=max((len(side) for one in world.games.values() for side in one.moves), default=0),
            partners=largest[N_PARTNERS],
            bystanders=self.n_bystanders,
            features=offers.n_features,
            plans=sum(n_options**depth for depth in range(1, self.lookahead + 1)),
            rho=len(witnesses.rho),
        )
        self.valuer, self.imagined = Valuer(offers, most, hooks), OpenChoice(most)
        if witnesses.wary_theta is not None:
            self.is_wary, self.wary = True, Wariness(witnesses.wary_theta, self.score, n_options)
        self.work = runs_of(3, max(n_options, most.plans // n_options + 3), most.rho)
        self.recalls = np.empty((most.partners, len(Recall._fields)))
        self.recalled, self.opinion = np.empty((len(RECALLED), n_options)), np.zeros(2)
        self.standing, self.belief = np.empty(most.plans), runs_of(most.rho)
        self.expected, self.places = np.empty((3, most.moves)), np.empty(0, np.int64)

    def _read_settings(self, world: World, offers: Offers) -> None:
        watching, gossip = world.witnesses, world.gossip
        self.round_robin = world.partner_choice.round_robin
        self.watched, self.notice, self.n_bystanders = (
            watching.watched,
            watching.notice,
            watching.count,
        )
        self.from_anyone = watching.pool == "anyone"
        self.partners_if_watched = watching.partner != "never"
        self.partners_otherwise = watching.partner == "always"
        self.has_gossip, self.can_mislead = for_anyone(gossip.chance), gossip.can_mislead
        self.is_anticipated, self.lying_cost = gossip.anticipated, gossip.lying_cost
        self.score, _, self.lookahead, self.patience = self.witnesses.judgement
        self.keeps_history = world.has_scripts or bool(offers.recalls)
        self.reads_opinions, self.unknown = offers.reads_opinions, offers.unknown
        rows = {name: 1 + offers.extras.index(name) for name in offers.recalls}
        self.recalled_rows = np.array([rows.get(name, 0) for name in RECALLED], np.int64)

    def make_room(self, n_agents: int) -> None:
        """For lists of so many."""
        if n_agents >= len(self.places):
            room = 2 * n_agents + 1
            self.chances, self.credence, self.trust = np.empty((3, room))
            lists = np.full((6, room), -1, np.int64)
            self.suspected, self.informed, self.told, self.rows, self.places, self.tellers = lists
