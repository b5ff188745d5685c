"""A grid scene: a map, an actor who may help or hinder, and a partner with somewhere to go."""

from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from socialtom.arrays import Floats, Ints
from socialtom.errors import InputError, did_you_mean, position
from socialtom.files.bounds import GamePositive, GameSize
from socialtom.files.settings import Settings
from socialtom.games.joint import ACTOR, MAX_ENTRIES, PARTNER
from socialtom.games.minds import Minds
from socialtom.space.grid import MOVES, Cell, ObjectMap

# The columns of a state, after the cells of the ACTOR and the PARTNER.
# Boulders' cells follow, then boxes', each in ascending order.
# HELD is the index in MOVES of the side on which the actor holds a box, or 0.
HELD, TURN, THINGS = 2, 3, 4
# With a second actor, its cell and its side are the last two columns.
SECOND, SECOND_HELD = -2, -1
ABSENT = -1
BOULDER_STRENGTH = 2
MAX_THINGS = 32
NO_GOAL = "nothing"  # of a partner who wants no object, and rests for free
NO_SECOND_ACTOR = 'the scene has no second actor: put "b" on the map.'

Piece = Literal["actor", "second", "partner", "boulders", "boxes"]
AGENTS: tuple[Piece, ...] = ("actor", "second", "partner")

_SYMBOLS: dict[Piece, str] = {
    "actor": "a",
    "second": "b",
    "partner": "p",
    "boulders": "o",
    "boxes": "x",
}


class _AgentSettings(Settings):
    start: tuple[Cell, ...] = ()  # besides those marked on the map
    goals: tuple[str, ...] | None = None  # the objects that it might want
    strength: int = Field(default=1, ge=0, le=100)  # it pushes a weaker agent, and from 2 a boulder
    fails: float = Field(default=0.0, ge=0, lt=1)  # the chance that a move does nothing
    move_cost: GameSize = 1.0
    stay_cost: GameSize = 0.0
    push_cost: GameSize | None = None  # of a move that shifts something; by default `move_cost`


class ActorSettings(_AgentSettings):
    """The agent whose mind is in question. Only actors handle boxes."""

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


def swap_actors(states: Any) -> Ints:
    """`states`, `(..., width)`, as they are written in the `swapped` scene."""
    swapped = np.array(states, np.int32)
    swapped[..., [ACTOR, HELD, SECOND, SECOND_HELD]] = swapped[
        ..., [SECOND, SECOND_HELD, ACTOR, HELD]
    ]
    return swapped


@dataclass(frozen=True)
class Positions:
    """Where everything is, as `(row, column)`."""

    actor: Cell
    partner: Cell
    boulders: tuple[Cell, ...]
    boxes: tuple[Cell, ...]
    held: Cell | None  # the box in the actor's hands
    second: Cell | None = None  # the second actor, if there is one
    second_held: Cell | None = None


class Scene(ObjectMap):
    """A game for a partner and one or two actors, on a grid that is drawn as text.

    Parameters
    ----------
    map
        `.` is floor, `#` a wall, `a` and `p` where the actor and the partner may start, `o` a
        boulder, `x` a box, and a capital letter an object. `|` and `-` are walls between cells.
        `b` is a second actor.
    objects
        Names for the letters, as in `{"F": "flower"}`.
    terrain
        For other symbols, how many times its usual cost a move onto one costs.
    actor, second, partner
        Dicts of each agent's costs, strength and goals. What `second` leaves out is as for `actor`.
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
    second: ActorSettings | None = None  # where it differs from `actor`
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
    # A scene with more is planned only around the episode.
    max_transitions: int = Field(default=8_000_000, ge=10_000, le=MAX_ENTRIES)

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_symbols()
        self._check_pieces()
        for role, agent in zip(AGENTS, (self.actor, self.second_actor, self.partner), strict=True):
            for goal in agent.goals or ():
                if (role, goal) != ("partner", NO_GOAL):
                    position(f"{role}.goals", "object", goal, self.object_cells)
            if len(set(agent.goals or ())) < len(agent.goals or ()):
                raise ValueError(f"{role}.goals: an object is listed twice.")
        for wanted in (suspect.goal for suspect in self.minds.suspects):
            if wanted is not None and wanted not in self.actor_goals:
                hint = did_you_mean(wanted, self.actor_goals)
                raise ValueError(f'minds.suspects: "{wanted}" is not among actor.goals.{hint}')
        if not self.partner_goals:
            raise ValueError(
                "the partner needs a goal: put a capital letter on the map, or set "
                f'partner.goals = ["{NO_GOAL}"].'
            )
        if self.discount == 1 and self.time_limit is None:
            raise ValueError("a discount of 1 needs a time_limit, or hindering pays without end.")
        return self

    def _check_symbols(self) -> None:
        reserved = {*".#|-+", *_SYMBOLS.values(), *ascii_uppercase}
        for symbol in self.terrain:
            if len(symbol) != 1 or symbol in reserved - {"b"} or symbol.isspace():
                raise ValueError(f'terrain: "{symbol}" is not a free symbol, such as "~".')
        self.grid.refuse_unknown(
            (reserved - {"+"}) | set(self.terrain),
            "A map takes . # a b p o x, a capital letter for an object, or a symbol under terrain.",
        )
        self._check_letters()
        names = self.object_cells.keys()
        if len(names) < len(self.grid.letters) or names & {"help", "hinder", "neither", ""}:
            raise ValueError("objects: each needs its own name, and not help, hinder or neither.")

    def _check_pieces(self) -> None:
        taken: dict[Cell, Piece] = {}
        for piece, symbol in _SYMBOLS.items():
            cells = self.start_cells(piece)
            is_agent = piece in AGENTS and (piece != "second" or self.second is not None)
            if is_agent and not cells and piece not in self.anywhere:
                raise ValueError(f'the {piece} has no start: put "{symbol}" on the map.')
            for cell in cells:
                place = f"{piece}: cell {cell}"
                self.grid.refuse_unless_floor(cell, place)
                other = taken.get(cell)
                if other and not (piece == "partner" and other == "actor"):
                    raise ValueError(f"{place} is already taken by the {other}.")
                taken[cell] = piece
        if self.has_second and (self.anywhere or any(self.start_cells(a)[1:] for a in AGENTS)):
            raise ValueError("with a second actor, each agent needs exactly one start.")
        if self.has_second and self.start_cells("actor") == self.start_cells("partner"):
            raise ValueError("the actor and the partner start on the same cell.")
        if "second" in self.anywhere:
            raise ValueError('anywhere: a second actor needs one start: put "b" on the map.')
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
            "second": self.second.start if self.second else (),
            "partner": self.partner.start,
            "boulders": self.boulders,
            "boxes": self.boxes,
        }
        symbol = _SYMBOLS[piece]
        return (() if symbol in self.terrain else self.grid.find(symbol)) + listed[piece]

    @property
    def has_second(self) -> bool:
        """Whether there is a second actor."""
        return bool(self.second and self.second.start) or (
            "b" in self.map and "b" not in self.terrain
        )

    @property
    def second_actor(self) -> ActorSettings:
        """The second actor's settings, with what it leaves out taken from the first's."""
        own = self.second.model_dump(exclude_unset=True) if self.second else {}
        return self.actor.model_copy(update={"start": (), **own})

    def swapped(self) -> "Scene":
        """The scene in which the two actors have each other's places and settings."""
        if not self.has_second:
            raise InputError(NO_SECOND_ACTOR)
        actor = ActorSettings.model_validate(
            dict(self.second_actor) | {"start": self.start_cells("second")}
        )
        second = ActorSettings.model_validate(
            dict(self.actor) | {"start": self.start_cells("actor")}
        )
        floor = self.map.replace("a", ".")
        floor = floor if "b" in self.terrain else floor.replace("b", ".")
        return self.model_copy(update={"map": floor, "actor": actor, "second": second})

    @property
    def things(self) -> slice:
        """The columns of a state that hold the boulders and the boxes."""
        return slice(THINGS, THINGS + self.n_boulders + self.n_boxes)

    def goal_cells(self, goal: str) -> tuple[Cell, ...]:
        """Where a partner with `goal` has arrived: nowhere, if it wants nothing."""
        return self.object_cells.get(goal, ())

    @property
    def n_boulders(self) -> int:
        return self.map.count("o") + len(self.boulders)

    @property
    def n_boxes(self) -> int:
        return self.map.count("x") + len(self.boxes)

    @property
    def partner_pushes(self) -> bool:
        """Whether the partner is strong enough to shift an actor or a boulder."""
        strength, actors = self.partner.strength, (self.actor, self.second_actor)
        shifts_boulders = self.n_boulders > 0 and strength >= BOULDER_STRENGTH
        return shifts_boulders or any(strength > actor.strength for actor in actors)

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
        things = tuple(grid.cell(number) for number in state[self.things])

        def held(agent: int, side: int) -> Cell | None:
            return grid.cell(grid.neighbours[state[agent], state[side]]) if state[side] else None

        agents = grid.cell(state[ACTOR]), grid.cell(state[PARTNER])
        second = (grid.cell(state[SECOND]), held(SECOND, SECOND_HELD)) if self.has_second else ()
        n = self.n_boulders
        return Positions(*agents, things[:n], things[n:], held(ACTOR, HELD), *second)

    def routes(self, states: Ints, goal: str, *, round_actor: bool = False) -> Floats:
        """`(n_states,)`: the length of the partner's shortest way to `goal`, weighted by terrain.

        Boxes close a way, and so do boulders that the partner cannot push; the actor does only with
        `round_actor`. If every way is closed, the length is that round the walls, plus `no_route`.
        """
        movable = self.n_boulders if self.partner.strength >= BOULDER_STRENGTH else 0
        if not self.goal_cells(goal):
            return np.zeros(len(states))
        way = self.goal_cells(goal), self.effort, states[:, PARTNER]
        closed = states[:, self.things][:, movable:]
        closed = np.hstack([closed, states[:, [ACTOR]]]) if round_actor else closed
        lengths = self.grid.routes(*way, closed)
        clear = np.nan_to_num(self.grid.routes(*way, states[:, :0]), posinf=0.0)
        return np.where(np.isfinite(lengths), lengths, clear + self.partner.no_route)
