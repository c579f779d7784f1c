"""Cuts tables into parts."""

from itertools import pairwise

import dask
import dask.dataframe as dd
import pandas as pd
from hypothesis import strategies as st

borders = st.lists(st.floats(0, 1), max_size=4).map(sorted)


def cut_up(frame, shares):
    ends = [0, *(round(share * len(frame)) for share in shares), len(frame)]
    return [frame[start:stop] for start, stop in pairwise(ends)]


def on_dask(parts):
    return dd.from_delayed([dask.delayed(part) for part in parts], parts[0][:0], verify_meta=False)


def frame_of(case):
    """Of objects, so that a part with only gaps has no type."""
    columns = case.columns | {"y": case.labels} | ({"w": case.weights} if case.weights else {})
    return pd.DataFrame(columns, dtype=object)
