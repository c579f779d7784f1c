"""Small whole numbers take a short way to their scores, which must equal those of the long one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fasttree as ft

OF_TWO = [ft.information_gain, ft.conditional_entropy, ft.gain_ratio, ft.gini_index]
numbers = st.sampled_from([0, 1, 2, 5, 31, 32, 127, -1])
dtypes = st.sampled_from([bool, np.int8, np.uint8, np.int16, np.int32, np.int64, np.uint64, ">i4"])


@given(st.lists(st.tuples(numbers, numbers), min_size=1, max_size=30), dtypes, dtypes)
def test_as_for_the_same_values_as_text(pairs, x_type, y_type):
    x, y = (
        column.astype(kind)
        for column, kind in zip(np.array(pairs).T, (x_type, y_type), strict=True)
    )
    for function in OF_TWO:
        expected = function(x.astype(str), y.astype(str))
        assert function(x[::-1], y[::-1]) == pytest.approx(expected, abs=1e-13)
    for function in (ft.entropy, ft.gini):
        assert function(y) == pytest.approx(function(y.astype(str)), abs=1e-13)


def test_bad_input_is_still_refused():
    x = np.arange(4)
    with pytest.raises(ValueError, match="y has 3 values, but x has 4"):
        ft.information_gain(x, x[:3])
    with pytest.raises(ValueError, match="x is empty"):
        ft.information_gain(x[:0], x[:0])
    with pytest.raises(ValueError, match="base must be above 1"):
        ft.entropy(x, base=1)
    with pytest.raises(ValueError, match="missing"):
        ft.entropy(np.ma.masked_equal(x, 2))
