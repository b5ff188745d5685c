"""What a society, a person and a world show of themselves in a notebook."""

import mesa
import pytest
from mesa.discrete_space import CellAgent

import socialtom as st

pytestmark = pytest.mark.mesa


def offered(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def test_each_has_a_repr_of_one_short_line():
    society = st.Society("village", seed=2)
    society.step()
    society.members[0].remove()
    assert repr(society) == "<Society of village: 39 agents, step 1 of 300>"
    assert repr(st.Person(society, name="ana", group="helpers")) == "<Person ana of helpers>"
    world = society.world
    assert repr(world) == str(world) == "<World village: 40 agents, 300 steps, seed 2>"


def test_a_person_can_be_shown_while_it_is_being_made():
    class Early(st.Person):
        def __init__(self, model):
            super().__init__(model)
            self.shown = repr(self)

    assert st.Society(person=Early).members[0].shown == "<Early, not yet in a society>"


def test_a_society_offers_what_is_documented_besides_what_mesa_does():
    society = st.Society("market", set={"turnover.lifespan": 5})
    society.step()
    society.mine = 1
    assert offered(society) - offered(mesa.Model()) == {
        *("world", "clock", "members", "log", "truth", "grid", "datacollector"),
        *("tie", "untie", "encounter", "mine"),
    }
    assert offered(society) >= offered(mesa.Model())


def test_so_does_a_person():
    person = st.Society("village", set={"turnover.lifespan": 5}).members[0]
    assert offered(person) - offered(CellAgent(mesa.Model())) == {
        *("name", "group", "rho", "theta", "beta", "lapse", "parameters", "payoff", "partners"),
        *("belief", "pick_partner", "utility", "worth", "choose", "move", "strategy", "rho_toward"),
    }


def test_a_world_offers_its_keys_and_little_else():
    world = st.load_world("village")
    assert offered(world) - set(world.model_dump()) == {"n_agents", "rules", "changes"}
    assert offered(world) >= set(world.model_dump())
