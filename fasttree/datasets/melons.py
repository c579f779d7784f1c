"""Loads the watermelon tables of Zhou Zhihua's textbook."""

from importlib.resources import files

import polars as pl

from fasttree.errors import check_choice

_VERSIONS = ("2.0", "2.0a", "3.0", "3.0a")
_ROW_NUMBERS = "编号"
# The levels are in the book's order, which also settles a tie between the classes as the book does.
_LEVELS = {
    "色泽": ["青绿", "乌黑", "浅白"],
    "根蒂": ["蜷缩", "稍蜷", "硬挺"],
    "敲声": ["浊响", "沉闷", "清脆"],
    "纹理": ["清晰", "稍糊", "模糊"],
    "脐部": ["凹陷", "稍凹", "平坦"],
    "触感": ["硬滑", "软粘"],
    "好瓜": ["是", "否"],
}


def watermelon(version: str = "3.0", *, row_numbers: bool = False) -> pl.DataFrame:
    """Loads the 17 melons of Zhou Zhihua's *Machine Learning* (2016), chapter 4, with target 好瓜.

    Args:
        version: "2.0" has six categorical columns, and "2.0a" the same with missing values.
            "3.0" adds two numeric columns, and "3.0a" has those two alone.
        row_numbers: Whether to keep the column 编号, which numbers the melons.
    """
    version = str(version).replace("α", "a")  # noqa: RUF001 - as the book prints it
    check_choice("version", version, _VERSIONS)
    table = pl.read_csv((files("fasttree.datasets") / f"watermelon_{version}.csv").read_bytes())
    table = table.cast({name: pl.Enum(_LEVELS[name]) for name in table.columns if name in _LEVELS})
    return table if row_numbers else table.drop(_ROW_NUMBERS)
