"""Objects that Python and kernels share, and the calls between the two."""

import copy

import numpy as np
import pytest

from socialtom._kernels.growing import Growing
from socialtom.society.recorder import add_numbers


def test_a_kernel_sees_an_array_that_python_replaced_while_it_waited():
    numbers = Growing()
    for first in range(0, 900, 100):
        add_numbers(numbers, np.arange(first, first + 100))
    assert numbers.used.tolist() == list(range(900))


def test_a_copy_has_numbers_and_arrays_of_its_own():
    numbers = Growing()
    add_numbers(numbers, np.array([1, 2]))
    other = copy.deepcopy(numbers)
    add_numbers(other, np.array([3]))
    add_numbers(numbers, np.array([4, 5]))
    assert (numbers.used.tolist(), other.used.tolist()) == ([1, 2, 4, 5], [1, 2, 3])


def test_an_exception_passes_through_a_kernel():
    numbers = Growing()
    numbers.make_room = lambda more: {}[more]
    with pytest.raises(KeyError, match="100"):
        add_numbers(numbers, np.arange(100))
    assert numbers.size == 0


@pytest.mark.parametrize("items", [np.zeros(4, np.int64), np.zeros((2, 2)), np.zeros(8)[::2]])
def test_an_array_that_a_kernel_would_misread_is_refused(items):
    with pytest.raises(TypeError, match="items must be"):
        Growing().items = items
