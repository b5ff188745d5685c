"""A world's kinds of encounter as a table, and the menus and payoffs that are drawn for them."""

import numpy as np

from socialtom._kernels.calls import ask, on_demand
from socialtom._kernels.shared import Shared, floats, ints, whole
from socialtom.errors import located
from socialtom.society.choices import OpenChoice, renew
from socialtom.society.draws import generator
from socialtom.society.offers import Offers
from socialtom.worlds.encounters import MenuEncounter
from socialtom.worlds.games import TwoSidedGame
from socialtom.worlds.world import World

MENUS_AT_ONCE = 1024
MENU, GAME, SCENE = range(3)  # a scene is any encounter that is more than a menu
HARM, FREE_RIDING = 1, 2
_OFFENCES = {None: 0, "harm": HARM, "free_riding": FREE_RIDING}
#: The columns of `kinds`. A game's `ROUNDS` is 0 if only chance ends it.
SORT, N_PARTNERS, N_OPTIONS, N_REPLIES, IN_TURN, ROUNDS, AFTER, VARIES, _FIRST, _NEXT = range(10)
#: Those of `chances`: of a slip by each side, of another round (or NaN), and of a sanction.
SLIP, CONTINUATION, SANCTION = 0, 2, 3


class Stock(Shared):
    """The kinds that are drawn by their `weights` come first, and then the sanctions."""

    weights = floats()
    kinds = ints(2)
    chances = floats(2)
    menus = floats()  # of each kind in turn: `[feature or partner, menu, option]`
    batch = whole()  # how many menus of a kind are drawn at once

    def __init__(self, world: World, offers: Offers) -> None:
        self._world, self._offers = world, offers
        self.names = [*world.weights, *(name for name, one in world.menus.items() if one.after)]
        self.weights = np.array([*world.weights.values()], float)
        self.kinds = np.zeros((len(self.names), _NEXT + 1), np.int64)
        self.chances = np.zeros((len(self.names), SANCTION + 1))
        self.games: dict[int, GamePayoffs] = {}
        for kind, name in enumerate(self.names):
            self._describe(kind, name)
        self._room = 0

    def _describe(self, kind: int, name: str) -> None:
        if game := self._world.games.get(name):
            goes_on = np.nan if game.continuation is None else game.continuation
            rounds = game.rounds or int(game.continuation is None)
            self.kinds[kind, :AFTER] = (
                GAME,
                1,
                *map(len, game.moves),
                game.order == "in_turn",
                rounds,
            )
            self.chances[kind, :SANCTION] = game.slip(0), game.slip(1), goes_on
            self.games[kind] = GamePayoffs(game)
            self.kinds[kind, VARIES] = bool(self.games[kind].samplers)
            return
        sort, encounter = (
            MENU if name in self._offers.menus else SCENE,
            self._offers.encounters[name],
        )
        self.kinds[kind, :N_REPLIES] = sort, 1, len(encounter.options)
        if menu := self._world.menus.get(name):
            self.kinds[kind, [N_PARTNERS, AFTER]] = menu.n_partners, _OFFENCES[menu.after]
            self.chances[kind, SANCTION] = menu.chance

    def reset(self, n_agents: int, *key: int) -> None:
        """Forget the menus that were drawn. Each kind gets a new generator, under this `key`."""
        self.batch, self._key = min(max(n_agents, 1), MENUS_AT_ONCE), key
        self._generators: dict[int, np.random.Generator] = {}
        kinds = self.kinds
        kinds[:, _NEXT] = self.batch
        if self.batch > self._room:
            self._room, n_rows = self.batch, self._offers.n_features + kinds[:, N_PARTNERS]
            sizes = (kinds[:, SORT] == MENU) * n_rows * kinds[:, N_OPTIONS] * self.batch
            kinds[:, _FIRST], self.menus = sizes.cumsum() - sizes, np.zeros(sizes.sum())

    def draw_menus(self, kind: int) -> None:
        """The next batch of a kind."""
        name, offers = self.names[kind], self._offers
        if kind not in self._generators:
            number = list(offers.menus).index(name)
            self._generators[kind] = generator(self._world.seed, *self._key, number)
        menu, rng = offers.menus[name], self._generators[kind]
        with located(f"{self._world.name}: {name}"):
            draw = menu.draw_for_all if isinstance(menu, MenuEncounter) else menu.draw
            rows = offers.rows_of(draw(rng, self.batch), (self.batch, len(menu.options)))
        first = self.kinds.item(kind, _FIRST)
        self.menus[first : first + rows.size] = rows.ravel()


class GamePayoffs:
    """Those that are `exact`, and the place and the sampler of each of the others."""

    def __init__(self, game: TwoSidedGame) -> None:
        spreads = {
            (option, reply, side): spread
            for option, row in enumerate(game.payoffs)
            for reply, pair in enumerate(row)
            for side, spread in enumerate(pair)
        }
        exact = [one.exact or 0.0 for one in spreads.values()]
        self.exact = np.reshape(exact, (*map(len, game.moves), 2))
        self.places = tuple(map(slice, self.exact.shape))
        self.samplers = [(at, one.sampler()) for at, one in spreads.items() if one.exact is None]


@on_demand
def take_menu(stock: Stock, choice: OpenChoice) -> None:
    """The next of the choice's kind. An actor with too few partners pays those that it has."""
    kind = stock.kinds[choice.kind]
    if kind[_NEXT] == stock.batch:
        ask(stock, "draw_menus", choice.kind)
        kind[_NEXT] = 0
    n, n_features = kind[N_OPTIONS], len(choice.features)
    renew(choice, n)
    for row in range(n_features + choice.n_partners):
        first = kind[_FIRST] + (row * stock.batch + kind[_NEXT]) * n
        out = choice.features[row] if row < n_features else choice.paid[row - n_features]
        for a in range(n):
            out[a] = stock.menus[first + a]
    kind[_NEXT] += 1
