"""A grid scene: a map, an actor who may help or hinder, and a partner with somewhere to go."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Floats, Ints
from socialtom.errors import did_you_mean
from socialtom.files.bounds import GamePositive, GameSize
from socialtom.files.settings import Settings
from socialtom.games.joint import ACTOR, PARTNER
from socialtom.games.minds import Minds
from socialtom.space.grid import MOVES, Cell, ObjectMap

# The columns of a state, after the cells of the ACTOR and the PARTNER.
# Boulders' cells follow, then boxes', each in ascending order.
# HELD is the index in MOVES of the side on which the actor holds a box, or 0.
HELD, TURN, THINGS = 2, 3, 4
ABSENT = -1
BOULDER_STRENGTH = 2
MAX_THINGS = 32

Piece = Literal["actor", "partner", "boulders", "boxes"]

_SYMBOLS: dict[Piece, str] = {"actor": "a", "partner": "p", "boulders": "o", "boxes": "x"}


class _AgentSettings(Settings):
    start: tuple[Cell, ...] = ()  # besides those marked on the map
    goals: tuple[str, ...] | None = None  # the objects that it might want
    strength: int = Field(default=1, ge=0, le=100)  # it pushes a weaker agent, and from 2 a boulder
    fails: float = Field(default=0.0, ge=0, lt=1)  # the chance that a move does nothing
    move_cost: GameSize = 1.0
    stay_cost: GameSize = 0.0
    push_cost: GameSize | None = None  # of a move that shifts something; by default `move_cost`


class ActorSettings(_AgentSettings):
    """The agent whose mind is in question. Only the actor handles boxes."""

    strength: int = Field(default=BOULDER_STRENGTH, ge=0, le=100)
    move_cost: GameSize = 0.25
    grab_cost: GameSize | None = None  # of a turn spent to grab or release; by default `move_cost`


class PartnerSettings(_AgentSettings):
    """The agent who wants an object.

    Without `reach`, arriving pays `reward` and ends the scene. With it, the scene goes on and each
    round pays `reward * max(1 - distance / reach, 0)`, as in Ullman and colleagues (2009).
    """

    stay_cost: GameSize = 1.0
    reward: GameSize = 10.0
    reach: GamePositive | None = None
    late_cost: GameSize = 0.0  # per step of its route that is left at the time limit
    no_route: GameSize = 10.0  # how much longer a route counts while something closes it
    beta: GameSize = 2.0
    plans: Literal["random_actor", "still_actor", "route"] = "random_actor"


@dataclass(frozen=True)
class Positions:
    """Where everything is, as `(row, column)`."""

    actor: Cell
    partner: Cell
    boulders: tuple[Cell, ...]
    boxes: tuple[Cell, ...]
    held: Cell | None  # the box in the actor's hands


class Scene(ObjectMap):
    """A two-agent game on a grid that is drawn as text.

    Parameters
    ----------
    map
        `.` is floor, `#` a wall, `a` and `p` where the actor and the partner may start, `o` a
        boulder, `x` a box, and a capital letter an object. `|` and `-` are walls between cells.
    objects
        Names for the letters, as in `{"F": "flower"}`.
    terrain
        For other symbols, how many times its usual cost a move onto one costs.
    actor, partner
        Dicts of each agent's costs, strength and goals.
    minds
        How deeply each agent thinks about the other.
    turns, first, time_limit, discount
        Whether the agents move at once or in turn, who is first, and what ends or shortens play.
        docs/scenes.md lists every key.

    Example
    -------
    >>> scene = Scene(map="a p . S", objects={"S": "star"}, partner={"fails": 0.4})
    >>> scene.partner_goals, scene.object_cells["star"]
    (('star',), ((0, 3),))
    """

    terrain: dict[str, GamePositive] = Field(
        default_factory=dict
    )  # times the cost of moving onto it
    actor: ActorSettings = ActorSettings()
    partner: PartnerSettings = PartnerSettings()
    minds: Minds = Minds()
    boulders: tuple[Cell, ...] = ()  # besides those on the map
    boxes: tuple[Cell, ...] = ()
    anywhere: tuple[Piece, ...] = ()  # what may start on any free cell
    turns: Literal["simultaneous", "alternating"] = "simultaneous"
    first: Literal["actor", "partner"] = "actor"  # whose move takes effect first in a round
    grab: Literal["turn", "free"] = "turn"  # "free": part of the first move with the box
    drag_sideways: bool = False
    solid: bool = True  # or else the agents pass through each other
    discount: float | None = Field(default=None, gt=0, le=1)  # a round: 0.99, or 1 if timed
    time_limit: int | None = Field(default=None, ge=1, le=10_000)  # in rounds

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_symbols()
        self._check_pieces()
        for role, agent in ("actor", self.actor), ("partner", self.partner):
            for goal in agent.goals or ():
                if goal not in self.object_cells:
                    hint = did_you_mean(goal, self.object_cells)
                    raise ValueError(f'{role}.goals: there is no object "{goal}".{hint}')
            if len(set(agent.goals or ())) < len(agent.goals or ()):
                raise ValueError(f"{role}.goals: an object is listed twice.")
        for wanted in (suspect.goal for suspect in self.minds.suspects):
            if wanted is not None and wanted not in self.actor_goals:
                hint = did_you_mean(wanted, self.actor_goals)
                raise ValueError(f'minds.suspects: "{wanted}" is not among actor.goals.{hint}')
        if not self.partner_goals:
            raise ValueError("the partner needs a goal: put a capital letter on the map.")
        if self.discount == 1 and self.time_limit is None:
            raise ValueError("a discount of 1 needs a time_limit, or hindering pays without end.")
        return self

    def _check_symbols(self) -> None:
        reserved = {*".#|-+", *_SYMBOLS.values(), *ascii_uppercase}
        for symbol in self.terrain:
            if len(symbol) != 1 or symbol in reserved or symbol.isspace():
                raise ValueError(f'terrain: "{symbol}" is not a free symbol, such as "~".')
        self.grid.refuse_unknown(
            (reserved - {"+"}) | set(self.terrain),
            "A map takes . # a p o x, a capital letter for an object, or a symbol under terrain.",
        )
        self._check_letters()
        names = self.object_cells.keys()
        if len(names) < len(self.grid.letters) or names & {"help", "hinder", "neither", ""}:
            raise ValueError("objects: each needs its own name, and not help, hinder or neither.")

    def _check_pieces(self) -> None:
        n_rows, n_columns = self.grid.shape
        taken: dict[Cell, Piece] = {}
        for piece, symbol in _SYMBOLS.items():
            cells = self.start_cells(piece)
            is_agent = piece in ("actor", "partner")
            if is_agent and not cells and piece not in self.anywhere:
                raise ValueError(f'the {piece} has no start: put "{symbol}" on the map.')
            for row, column in cells:
                place = f"{piece}: cell ({row}, {column})"
                if not (0 <= row < n_rows and 0 <= column < n_columns):
                    raise ValueError(f"{place} is off the map. Rows and columns count from 0.")
                if self.grid.rows[row][column] == "#":
                    raise ValueError(f"{place} is a wall.")
                other = taken.get((row, column))
                if other and not (piece == "partner" and other == "actor"):
                    raise ValueError(f"{place} is already taken by the {other}.")
                taken[row, column] = piece
        if self.n_boulders + self.n_boxes > MAX_THINGS:
            raise ValueError(f"more boulders and boxes than the limit of {MAX_THINGS}.")

    @property
    def partner_goals(self) -> tuple[str, ...]:
        return tuple(self.object_cells) if self.partner.goals is None else self.partner.goals

    @property
    def actor_goals(self) -> tuple[str, ...]:
        """By default every object, unless there is only one, which is then the partner's."""
        if self.actor.goals is not None:
            return self.actor.goals
        return tuple(self.object_cells) if len(self.object_cells) > 1 else ()

    def start_cells(self, piece: Piece) -> tuple[Cell, ...]:
        """The cells on which an agent may start, or on which the boulders or the boxes do."""
        listed = {
            "actor": self.actor.start,
            "partner": self.partner.start,
            "boulders": self.boulders,
            "boxes": self.boxes,
        }
        return self.grid.find(_SYMBOLS[piece]) + listed[piece]

    @property
    def n_boulders(self) -> int:
        return self.map.count("o") + len(self.boulders)

    @property
    def n_boxes(self) -> int:
        return self.map.count("x") + len(self.boxes)

    @property
    def turns_per_round(self) -> int:
        return 2 if self.turns == "alternating" else 1

    @property
    def actor_actions(self) -> tuple[str, ...]:
        if not self.n_boxes:
            return MOVES
        verb = "grab" if self.grab == "turn" else "pull"
        return (*MOVES, *(f"{verb} {move}" for move in MOVES[1:]), "release")

    @property
    def effort(self) -> Floats:
        """`(n_rows, n_columns)`: how many times the usual cost it takes to move onto each cell."""
        return np.array([[self.terrain.get(cell, 1.0) for cell in row] for row in self.grid.rows])

    def frame(self, state: Any) -> Positions:
        """The positions that a state stands for."""
        grid = self.grid
        things = tuple(grid.cell(number) for number in state[THINGS:])
        held = grid.cell(grid.neighbours[state[ACTOR], state[HELD]]) if state[HELD] else None
        agents = grid.cell(state[ACTOR]), grid.cell(state[PARTNER])
        return Positions(*agents, things[: self.n_boulders], things[self.n_boulders :], held)

    def routes(self, states: Ints, goal: str) -> Floats:
        """`(n_states,)`: the length of the partner's shortest way to `goal`, weighted by terrain.

        Boxes close a way, and so do boulders that the partner cannot push; the actor does not.
        If every way is closed, the length is that round the walls alone, plus `no_route`.
        """
        movable = self.n_boulders if self.partner.strength >= BOULDER_STRENGTH else 0
        way = self.object_cells[goal], self.effort, states[:, PARTNER]
        lengths = self.grid.routes(*way, states[:, THINGS + movable :])
        clear = np.nan_to_num(self.grid.routes(*way, states[:, :0]), posinf=0.0)
        return np.where(np.isfinite(lengths), lengths, clear + self.partner.no_route)
