"""The moves of a scene as text: reading them, following them from a state, and writing them."""

from typing import NamedTuple

import numpy as np

from socialtom.arrays import Bools, Ints
from socialtom.errors import InputError
from socialtom.games.joint import ACTOR, PARTNER, State
from socialtom.scenes.scene import HELD, SECOND, SECOND_HELD, TURN, Scene
from socialtom.scenes.steps import next_states
from socialtom.space.grid import OFFSETS
from socialtom.space.moves import split_moves

# By the column of a state that holds its cell.
ROLES = {ACTOR: "actor", SECOND: "second", PARTNER: "partner"}
_CALLED = ROLES | {SECOND: "second actor"}
_HELD = {ACTOR: HELD, SECOND: SECOND_HELD}

_LETTERS = ".UDLR"
_WORDS = r"grab(?::[UDLR])?|release|pull:[UDLR]|[UDLR](?:\+[UDLR]){1,2}|[UDLR.]"
_ADVICE = "Write U, D, L, R, a dot for no move, grab, grab:U, pull:U or release."


class _Move(NamedTuple):
    text: str
    offset: tuple[int, int]
    verb: str  # "grab", "release", "pull" or ""
    side: int  # of a grab; 0 if it is not said


STILL = _Move(".", (0, 0), "", 0)


def read_moves(text: str, role: str) -> list[_Move]:
    moves: list[_Move] = []
    for word in split_moves(text, _WORDS, role, _ADVICE):
        verb, _, letters = word.partition(":") if word[1:2].isalpha() else ("", "", word)
        sides = [_LETTERS.index(letter) for letter in letters.upper().replace("+", "")]
        if verb and role == "partner":
            raise InputError(f"partner, move {len(moves) + 1}: only an actor handles boxes.")
        if verb.lower() == "grab":
            move = _Move(word, (0, 0), "grab", sum(sides))
        else:
            down, right = (sum(OFFSETS[side][axis] for side in sides) for axis in range(2))
            move = _Move(word, (down, right), verb.lower(), 0)
        moves.append(move)
    return moves


def write_move(scene: Scene, agent: int, before: State, after: State) -> str:
    down, right = np.subtract(scene.grid.cell(after[agent]), scene.grid.cell(before[agent]))
    letters = ("U" if down < 0 else "D") * abs(down) + ("L" if right < 0 else "R") * abs(right)
    if agent != PARTNER and before[_HELD[agent]] != (held := after[_HELD[agent]]):
        if not held:
            return "release"
        if scene.grab == "turn":
            return f"grab:{_LETTERS[held]}"
        if letters != _LETTERS[held]:
            return f"pull:{letters}"
    return "+".join(letters) or "."


def may_have_ended(scene: Scene, state: State) -> bool:
    cell = scene.grid.cell(state[PARTNER])
    arrived = any(cell in scene.goal_cells(goal) for goal in scene.partner_goals)
    return arrived and scene.partner.reach is None


def follow(scene: Scene, state: State, seen: dict[int, _Move], place: str) -> State:
    """The one state after `state` in which the agents of `seen` have made their moves."""
    options = next_states(scene, state)
    if not len(options):
        late = scene.time_limit and state[TURN] == scene.time_limit * scene.turns_per_round
        cause = "the time limit has passed" if late else "the partner has reached its goal"
        role = _CALLED[next((agent for agent in seen if seen[agent] is not STILL), min(seen))]
        raise InputError(f"{place}: the {role} has a move left, but {cause}.")
    for agent, move in seen.items():
        options = options[_fits(scene, state, options, agent, move)]
        if not len(options):
            raise InputError(
                f"{place}: the {_CALLED[agent]}, at {scene.grid.cell(state[agent])}, cannot make "
                f'the move "{move.text}": {_obstacle(scene, state, agent, move)}.'
            )
    if len(options) > 1:
        raise InputError(
            f"{place}: the moves can end in more than one way. If the actor grabs, name the side, "
            'as in "grab:U".'
        )
    return tuple(options[0].tolist())


def _fits(scene: Scene, state: State, options: Ints, agent: int, move: _Move) -> Bools:
    rows, columns = np.divmod(options[:, agent], scene.grid.shape[1])
    row, column = np.add(scene.grid.cell(state[agent]), move.offset)
    fits = (rows == row) & (columns == column)
    if agent == PARTNER:
        return fits
    held, before = options[:, _HELD[agent]], state[_HELD[agent]]
    if move.verb == "release":
        return fits & (held == 0) & (before > 0)
    if move.verb == "grab":
        return fits & (held == move.side if move.side else held > 0) & (before == 0)
    offsets = np.array(OFFSETS)[held]
    if move.verb == "pull":
        return fits & (offsets == np.negative(move.offset)).all(axis=1)
    pushes = (offsets == move.offset).all(axis=1) & (held > 0)
    return fits & ((held == before) | pushes)


def _obstacle(scene: Scene, state: State, agent: int, move: _Move) -> str:
    """Why a move is impossible, in the user's terms."""
    if move.verb == "release":
        return "it holds nothing"
    if move.verb == "grab":
        if scene.grab == "free":
            return "with free grabs, write the step that pushes the box, or pull:L and the like"
        return "it already holds a box" if state[_HELD[agent]] else "there is no box within reach"
    if move.offset not in OFFSETS[1:]:
        return "the other agent's move does not allow it"
    there = scene.grid.neighbours[state[agent], OFFSETS.index(move.offset)]
    if there < 0:
        return "a wall or the edge of the map is in the way"
    if move.verb == "pull" or (agent != PARTNER and state[_HELD[agent]]):
        return "no box can follow it that way"
    frame, cell = scene.frame(state), scene.grid.cell(there)
    if cell in frame.boulders or cell in frame.boxes:
        return f"a {'box' if cell in frame.boxes else 'boulder'} is in the way"
    other = "another agent" if scene.has_second else f"the {ROLES[1 - agent]}"
    return f"{other}, or something that it moved, is in the way"
