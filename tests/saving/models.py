"""One small tree of each kind, on a table with every kind of column."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl

import fasttree as ft


def table(n=120):
    i = np.arange(n)
    columns = {
        "text": [[None, "x,y", 'it\'s "q"', "<b>", "甲"][k] for k in i * 7 % 5],
        "size": pl.Series(["S", "L", "L"] * (n // 3), dtype=pl.Enum(["S", "M", "L"])),
        "flag": i % 11 < 5,
        "x": np.where(i % 13 == 0, np.nan, i * 37 % 101 / 7),
        "day": [dt.date(2024, 1, 1) + dt.timedelta(int(k)) for k in i * 5 % 31],
        "at": [dt.datetime(2024, 1, 1, int(k), tzinfo=dt.UTC) for k in i % 23],
        "clock": [dt.time(int(k)) for k in i % 19],
        "big": 2**62 + i * 3 % 17,
        "price": [Decimal(1) + Decimal(int(k)) / 10**20 for k in i % 29],
    }
    return columns, (i * i * 31 + i // 7) % 17 % 3


KINDS = {
    "id3": lambda X, y: ft.ID3Classifier().fit(X, np.array(["否", "是", "a\nb"])[y]),
    "c45": lambda X, y: ft.C45Classifier(prune=None).fit(X, y == 1),
    "cart": lambda X, y: ft.CARTClassifier().fit(X, y.astype(np.int8)),
    "auto": lambda X, y: ft.TreeClassifier().fit(
        X, [bool(flag) != (k == 2) for flag, k in zip(X["flag"], y, strict=True)]
    ),
    "regression": lambda X, y: ft.CARTRegressor(min_samples_leaf=3).fit(X, y / 3 - 1e9),
}
