"""How often a scan reads a stream of numbers, and that its bins suit any column in any order."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fasttree as ft
import workloads
from fasttree.histogram.grid import GridHistogram
from fasttree.io.batches import Batches
from fasttree.partitioned.histograms import ColumnHistogram
from fasttree.partitioned.parts import Stream
from fasttree.progress import STATUS
from tests.comparing import assert_same_scan
from tests.strategies import tuned

N_ROWS, N_PARTS = 60_000, 12


def passes_of_scan(frame, **options):
    """Checks a streamed scan, and returns how many times over it read the rows."""
    n_read = []

    def read():
        for part in frame.iter_slices(len(frame) // N_PARTS):
            n_read.append(len(part))
            yield part

    scan = ft.scan(Stream(read, 2), "y", **options)
    if weight := options.pop("sample_weight", None):
        frame, options["sample_weight"] = frame.drop(weight), frame[weight]
    assert_same_scan(scan, ft.scan(frame, "y", **options))
    return sum(n_read) / len(frame)


def numbers(n_classes=2):
    X, y = workloads.numeric(N_ROWS, 8, n_classes)
    holed = np.where(X[:, 0] > 1, np.nan, X[:, 2])
    return pl.DataFrame(X).with_columns(
        y=y,
        holed=holed,
        row=np.arange(N_ROWS),
        time=(np.arange(N_ROWS) * 7001 + 17 * 10**11).astype("datetime64[ms]"),
        mostly_zero=X[:, 3].clip(1) - 1,
        text=pl.Series(X[:, 4] > 0).cast(pl.String),
    )


@pytest.mark.parametrize("order", ["row", "column_0", "y"])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_numbers_are_read_twice_in_any_order(n_classes, order):
    # Unless the bins are fine, more cells than these would have to be fetched.
    with tuned(fetched_cells=N_ROWS // 10):
        assert passes_of_scan(numbers(n_classes).sort(order)) == 2


def test_a_numeric_target_costs_one_more_part():
    assert passes_of_scan(numbers(None)) == pytest.approx(2 + 1 / N_PARTS)


def test_a_target_that_drifts_far_keeps_its_accuracy():
    frame = numbers(None).with_columns(
        y=pl.col("y") + 1e6 * (pl.col("row") < N_ROWS // N_PARTS),
        w=pl.when(pl.col("row") < N_ROWS // N_PARTS).then(1e-12).otherwise(0.3),
    )
    assert passes_of_scan(frame, criterion="squared_error", sample_weight="w") == 2


def test_columns_of_few_values_are_read_once():
    X, y = workloads.categorical(N_ROWS, 6)
    assert passes_of_scan(pl.DataFrame(X * 0.1).with_columns(y=y)) == 1


@pytest.mark.parametrize("outlier", [0.0, -9999.0, 1e300])
def test_a_column_that_outliers_crowd_into_one_bin_takes_one_more_pass(outlier):
    frame = numbers().select("y", x=1e9 + pl.col("column_7").cast(float))
    frame[5000, "x"] = outlier
    with tuned(fetched_cells=N_ROWS // 4):  # The bins of 128 quantiles must fit in this too.
        assert passes_of_scan(frame) == 3


def test_times_that_turn_finer_are_counted_again():
    ticks = np.arange(N_ROWS) * np.where(np.arange(N_ROWS) < N_ROWS // 2, 86_400_000, 1)
    assert passes_of_scan(numbers().with_columns(time=ticks.astype("datetime64[ms]"))) == 3


def test_a_pass_over_files_shows_its_share_done(tmp_path):
    pl.DataFrame({"x": range(40)}).write_parquet(tmp_path / "t.parquet")
    with tuned(part_cells=160):
        shares = [STATUS.share_done for _ in Batches.of(tmp_path / "t.parquet")]
    assert shares == [0, 0.25, 0.5, 0.75]


columns = st.lists(st.floats() | st.floats(-3, 3) | st.floats(1, 1 + 1e-14), min_size=1)


@given(st.lists(columns, min_size=1, max_size=4), st.sampled_from([1, 5, 300]), st.booleans())
def test_a_grid_keeps_any_floats_in_order(parts, most_bins, merges):
    total, none = GridHistogram.empty(2), np.empty(0)
    for part in parts:
        rows = np.array(part), np.zeros(len(part), np.int32), none, none, most_bins
        if merges:
            total = total.merged(GridHistogram.empty(2).with_rows(*rows), most_bins)
        else:
            total = total.with_rows(*rows)
    values, column = np.concatenate(parts), ColumnHistogram.of_counted(total.bins)
    inside = (column.lows[:-1, None] <= values) & (values <= column.highs[:-1, None])
    assert column.n_rows.tolist() == [*inside.sum(axis=1), np.isnan(values).sum()]
    assert (column.highs[:-2] < column.lows[1:-1]).all()
    assert len(total.bins) <= 1.3 * most_bins + 8


@settings(max_examples=settings().max_examples // 4)
@given(st.lists(st.tuples(st.floats(), st.booleans()), min_size=N_PARTS), st.integers(0, 3))
def test_refining_ends_for_any_floats(rows, grid_bins):
    frame = pl.DataFrame(rows, ["x", "y"], orient="row")
    with tuned(fetched_cells=0, grid_bins=grid_bins, max_bins=1):
        assert passes_of_scan(frame) <= 2 + len(rows)
