"""Kernels run from many threads at once, and in new processes."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import fasttree as ft
import workloads


def fit_and_predict(seed):
    X, y = workloads.numeric(30_000, 8, seed=seed % 2)
    return ft.CARTClassifier(max_depth=9).fit(X, y).predict_proba(X).tobytes()


def test_eight_threads_fit_and_predict_at_once():
    with ThreadPoolExecutor(8) as pool:
        assert (
            list(pool.map(fit_and_predict, range(16)))
            == [fit_and_predict(0), fit_and_predict(1)] * 8
        )


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "method", [m for m in ("fork", "spawn") if m in multiprocessing.get_all_start_methods()]
)
def test_a_new_process_after_a_fit(method):
    expected = fit_and_predict(0)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(fit_and_predict, 0).result() == expected
