"""The sizes at which one way of working gives way to another.

They change speed only, never a result. Tests lower them so that small tables reach every path.
"""

from dataclasses import dataclass


@dataclass
class Tuning:
    # A node of at most this many rows (more with many classes) is finished by the subtree kernel.
    small_node_rows: int = 1536
    # For C4.5, which sorts every node, the limit is this.
    sorted_node_rows: int = 1 << 18
    # A batch of nodes copies up to about this many shared rows for each thread.
    batch_rows: int = 1 << 19
    # One call of the kernel grows up to about this many bytes of nodes.
    fragment_bytes: int = 1 << 28
    # The self-tuning tree holds up to about this many bytes of class counts at a time.
    forest_bytes: int = 1 << 25
    # A numeric column has this many bins. With one more for missing values, they fit in a byte.
    max_bins: int = 255
    # This many rows are sampled to place the edges of the bins.
    sample_rows: int = 4096
    # The scan sorts a column of at most this many rows (more with many classes) without bins.
    sorted_scan_rows: int = 4000
    # From this many rows on, a numeric column gets thousands of bins in the scan,
    fine_rows: int = 30_000
    # and in a node that would otherwise sort this share of its cells.
    opened_share: float = 1 / 12
    # From this many rows in a column's opened bins on, they are counted again before sorting.
    narrowed_items: int = 512
    # Beyond this many levels, the subtree kernel sorts a column once and does not recount it.
    recounted_levels: int = 32
    # The vector kernel counts a block while levels * (classes + 2) is at most this.
    vector_work: int = 128
    # Two levels of a pair of columns are counted for so many words of 64 rows in the time of a row.
    words_per_row: float = 3.0
    # The scan counts this many rows at a time: enough to read ahead, and few enough to cache.
    block_rows: int = 24_576
    # From this many rows on, text is coded by a kernel.
    hashed_rows: int = 3000
    # Less work than this many cells is not worth a thread.
    thread_cells: int = 1 << 16
    # Within a kernel, less than this many are not worth offering to an idle thread.
    piece_cells: int = 1 << 16
    # A thread in a kernel looks for work this many times before it sleeps, if it has its own core.
    spins: int = 50_000
    # A kernel that cannot hear Ctrl-C gets up to this many cells at a time.
    span_cells: int = 1 << 25
    # A dense histogram has up to this many counters. A larger one is split or kept sparse.
    histogram_counters: int = 1 << 22
    # A part of a table has up to this many cells, and so has a node that one worker finishes.
    part_cells: int = 1 << 24
    # One pass brings back up to this many cells of promising bins. With more, they are refined.
    # A stream, whose passes cost more, gets four times these, and four times the counters.
    fetched_cells: int = 1 << 22
    # The first pass over a table in parts gives a numeric column up to this many bins.
    grid_bins: int = 1 << 17
    # On Dask, encoded cells may fill this share of the workers' memory, or else they go to files.
    kept_cells_share: float = 0.2
    # So may their one-byte bins, and the list of each node's rows at one level.
    kept_bins_share: float = 0.3
    kept_rows_share: float = 0.1
    # A file with more cells than this is read in parts.
    whole_file_cells: int = 100_000_000
    # So is a text file of more bytes than this.
    whole_file_bytes: int = 2 * 10**9
    # A text file is parsed in pieces of about this many bytes, depending on its rows.
    piece_bytes: int = 1 << 22
    # A batch of a Parquet file has up to this many cells, when each is done with in turn.
    scored_cells: int = 1 << 22


TUNING = Tuning()
