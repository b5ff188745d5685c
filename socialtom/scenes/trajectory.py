"""What was seen of a game: its states in order, and the transitions that could have made them."""

import html
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from socialtom.arrays import Ints
from socialtom.errors import InputError
from socialtom.games.joint import ACTOR, PARTNER, State, Steps, Tables
from socialtom.scenes.notation import ROLES, STILL, follow, may_have_ended, read_moves, write_move
from socialtom.scenes.scene import NO_SECOND_ACTOR, SECOND, Positions, Scene, swap_actors
from socialtom.scenes.steps import n_possible, steps_of_three
from socialtom.scenes.tables import Playable, starts


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The states of a game from its start. Step k leads from `states[k - 1]` to `states[k]`.

    With alternating turns, a step is one agent's turn.

    Parameters
    ----------
    game
        A scene, a Python game, or its tables.
    states
        Tuples of whole numbers. For a scene, use `from_moves`.
    actions
        The actor's and the partner's action at each step, if they are known; then a second actor's.

    Example
    -------
    >>> from socialtom import scenes
    >>> scene = scenes.Scene(map="a p . . S")
    >>> seen = scenes.Trajectory.from_moves(scene, actor="R R", partner="R+R R")
    >>> seen.n_steps, seen.frames[-1].partner
    (2, (0, 4))
    """

    game: Playable
    states: Sequence[State]
    actions: Sequence[tuple[str, ...]] | None = None

    def __post_init__(self) -> None:
        try:
            states = tuple(tuple(map(operator.index, state)) for state in self.states)
        except TypeError:
            raise InputError("each state must be a tuple of whole numbers.") from None
        if not states or len(set(map(len, states))) > 1:
            raise InputError("a trajectory needs one state or more, all of the same length.")
        if self.actions is not None and len(self.actions) != len(states) - 1:
            raise InputError(f"{len(states)} states need {len(states) - 1} pairs of actions.")
        object.__setattr__(self, "states", states)

    @classmethod
    def from_moves(
        cls, scene: Scene, *, actor: str = "", partner: str = "", second: str = ""
    ) -> "Trajectory":
        """The trajectory in which each agent is seen to make these moves, one a round.

        `U`, `D`, `L` and `R` are steps, whether taken or pushed; `R+U` is a push and a step in one
        round; `.` is no change of place. The actor may also `grab` (`grab:U` names the side),
        `release`, and with free grabs `pull:L`. A number repeats a move, as in `R3`. An agent
        whose moves run out stays where it is.

        Parameters
        ----------
        scene
            It must have one start.
        actor, partner, second
            Each agent's moves.

        Returns
        -------
        Trajectory

        Example
        -------
        >>> Trajectory.from_moves(Scene(map="a p . S"), partner="R2").moves
        {'actor': '. .', 'partner': 'R R'}
        """
        begun = starts(scene)
        if len(begun) > 1:
            raise InputError(f"moves need a scene with one start, and this has {len(begun):,}.")
        states = [tuple(begun[0].tolist())]
        texts = {ACTOR: actor, PARTNER: partner, SECOND: second}
        moves = {agent: read_moves(text, ROLES[agent]) for agent, text in texts.items()}
        if moves[SECOND] and not scene.has_second:
            raise InputError(f"second: {NO_SECOND_ACTOR}")
        turns = [[ACTOR, SECOND] if scene.has_second else [ACTOR], [PARTNER]]
        turns = turns if scene.first == "actor" else turns[::-1]
        turns = [turns[0] + turns[1]] if scene.turns == "simultaneous" else turns
        n_rounds = max(map(len, moves.values()))
        for k in range(n_rounds):
            for movers in turns:
                given = {agent: moves[agent][k] for agent in movers if k < len(moves[agent])}
                if not given and k == n_rounds - 1 and may_have_ended(scene, states[-1]):
                    break
                seen = {agent: given.get(agent, STILL) for agent in movers}
                place = f"step {len(states)}" + (f" (round {k + 1})" if len(turns) > 1 else "")
                states.append(follow(scene, states[-1], seen, place))
        return cls(scene, states)

    @property
    def n_steps(self) -> int:
        return len(self.states) - 1

    @property
    def scene(self) -> Scene:
        game = self.game.game if isinstance(self.game, Tables) else self.game
        if not isinstance(game, Scene):
            raise InputError(f"this needs a grid scene, and {type(game).__name__} is not one.")
        return game

    @property
    def frames(self) -> tuple[Positions, ...]:
        """Where everything is at the start and after each step."""
        return tuple(map(self.scene.frame, self.states))

    @property
    def moves(self) -> dict[str, str]:
        """The moves of the `actor`, any `second` and the `partner`, as `from_moves` reads them."""
        scene, moves = self.scene, {}
        for agent, role in ROLES.items():
            if agent == SECOND and not scene.has_second:
                continue
            steps = list(pairwise(self.states))
            if scene.turns == "alternating":
                steps = steps[(agent == PARTNER) != (scene.first == "partner") :: 2]
            moves[role] = " ".join(write_move(scene, agent, *step) for step in steps)
        return moves

    def swapped(self) -> "Trajectory":
        """The same moves with the two actors' roles exchanged, for the cues of the second."""
        return Trajectory(self.scene.swapped(), swap_actors(self.states).tolist())

    def _repr_html_(self) -> str:
        try:
            lines = [f"{role:8}{moves}" for role, moves in self.moves.items()]
            lines.insert(0, self.scene.map.strip("\n").rstrip())
        except InputError:
            lines = [f"{step:3}  {state}" for step, state in enumerate(self.states)]
        return "<pre>" + html.escape("\n".join(lines)) + "</pre>"


def trace(
    tables: Tables, trajectory: Trajectory, *, actions_seen: bool = False
) -> tuple[Ints, list[Steps]]:
    """The index of each state of `trajectory`, and the ways in which each step could be made."""
    transitions = tables.transitions
    visited = transitions.index(trajectory.states)
    if visited[0] < 0:
        raise InputError(f"step 0: the game never reaches the state {trajectory.states[0]}.")
    if actions_seen and trajectory.actions is None:
        raise InputError("actions_seen: this trajectory has no actions.")
    found = []
    for step in range(1, len(visited)):
        ways = transitions.steps(visited[step - 1], visited[step])
        if not len(ways.states):
            raise InputError(f"step {step}: {_impossible(tables, trajectory, step)}.")
        for agent, name in enumerate(trajectory.actions[step - 1] if actions_seen else ()):  # type: ignore[index]
            names = np.array(transitions.action_names[agent])
            ways = ways.where(names[ways.actions[:, agent]] == name)
            if not len(ways.states):
                raise InputError(
                    f'step {step}: the action "{name}" of the {ROLES[agent]} cannot lead from '
                    f"{trajectory.states[step - 1]} to {trajectory.states[step]}."
                )
        found.append(ways)
    return visited, found


def trace_three(trajectory: Trajectory, *, actions_seen: bool = False) -> list[Steps]:
    """The ways in which three movers could have made each step of `trajectory`."""
    scene, states = trajectory.scene, trajectory.states
    if not n_possible(scene, states[:1]):
        raise InputError(f"step 0: the scene does not start in the state {states[0]}.")
    if actions_seen and trajectory.actions is None:
        raise InputError("actions_seen: this trajectory has no actions.")
    names, found = np.array(scene.actor_actions), []
    for step, (before, after) in enumerate(pairwise(states), 1):
        ways = steps_of_three(scene, before)
        fits = (ways.states == after).all(axis=1)
        if actions_seen and trajectory.actions:
            fits &= [tuple(a) == tuple(trajectory.actions[step - 1]) for a in names[ways.actions]]
        if not fits.any():
            raise InputError(f"step {step}: no such actions lead from {before} to {after}.")
        found.append(ways.where(fits))
    return found


def _impossible(tables: Tables, trajectory: Trajectory, step: int) -> str:
    transitions, (before, after) = tables.transitions, trajectory.states[step - 1 : step + 1]
    options = transitions.states[transitions.steps(transitions.index([before])[0]).states]
    if not len(options):
        return "the game is already over"
    if not isinstance(tables.game, Scene):
        return f"no actions of the actor and the partner lead from {before} to {after}"
    for agent in (PARTNER, 1 - PARTNER) if tables.game.first == "partner" else range(2):
        options = options[options[:, agent] == after[agent]]
        if not len(options):
            here, there = (tables.game.grid.cell(state[agent]) for state in (before, after))
            return f"the {ROLES[agent]} cannot go from {here} to {there}"
    return "the actor's move does not leave the boulders, the boxes and the turn as they are shown"
