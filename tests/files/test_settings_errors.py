import pytest

import socialtom as st
from socialtom import InputError
from socialtom.files.settings import Settings, check


class Inner(Settings):
    size: int = 1


class Outer(Settings):
    inner: Inner = Inner()


def test_a_fault_names_its_key_whether_it_comes_from_python_or_a_file():
    with pytest.raises(InputError, match=r"^Outer: inner\.size: .*integer"):
        Outer(inner={"size": "big"})
    with pytest.raises(InputError, match=r"^a\.toml: inner\.size: .*integer"):
        check(Outer, {"inner": {"size": "big"}}, "a.toml")


@pytest.mark.parametrize("key", ["steps", "reputation.memory", "change.flip"])
def test_true_is_not_read_as_1(key):
    with pytest.raises(st.InputError, match=f"{key}: give a number; got true"):
        st.load_world("village", set={key: True})
