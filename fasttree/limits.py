"""The largest tables and trees that fasttree takes on. docs/performance.md lists them."""

from fasttree.errors import InputError

MOST_ROWS = 2**31 - 2  # Kernels pack a row number and a rank into the halves of an int64.
MOST_COLUMNS = 10_000_000
MOST_TREE_CLASSES = 10_000
MOST_TREE_LEVELS = 10_000_000
# Each node counts every class, in 8 bytes. So does each level of a column, as its split is sought.
MOST_CLASS_COUNTS = 1 << 30

# docs/files.md lists the limits on files. They keep a small file from taking all the memory.
MOST_ROW_BYTES = 32 * 10**6
MOST_EXPANSION, FREE_EXPANSION_BYTES = 400, 100 * 10**6
MOST_SHEET_SPARSITY, FREE_SHEET_CELLS = 100, 5 * 10**6


def check_shape(n_rows: int, n_columns: int) -> None:
    if not 0 < n_rows <= MOST_ROWS:
        remedy = "at least one" if n_rows == 0 else f"at most {MOST_ROWS}"
        raise InputError(f"The table has {n_rows} rows. Pass {remedy}.")
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns, and the limit is {MOST_COLUMNS:,}. "
            "If its rows and columns are swapped, transpose it. Otherwise pass a part at a time."
        )


def check_classes(name: str, n_classes: int) -> None:
    if n_classes > MOST_TREE_CLASSES:
        raise InputError(
            f"The target {name!r} has {n_classes:,} classes, and a tree takes up to "
            f"{MOST_TREE_CLASSES:,}. Group them, or grow a regression tree if they are amounts."
        )


def check_levels(name: str, n_levels: int, n_classes: int) -> None:
    if n_levels > (most := min(MOST_TREE_LEVELS, MOST_CLASS_COUNTS // n_classes)):
        raise InputError(
            f"Column {name!r} has {n_levels:,} levels, and a tree for this target takes up to "
            f"{most:,}. Drop the column if it is an identifier, or group its rare levels."
        )


def check_tree_size(n_nodes: int, n_classes: int) -> None:
    if n_nodes * n_classes > MOST_CLASS_COUNTS:
        raise InputError(
            f"The tree has reached {n_nodes:,} nodes, which is too many to hold in memory. "
            "Limit it with max_depth, max_leaf_nodes or min_samples_leaf."
        )
