"""The sizes at which one way of working gives way to another.

They change speed only, never a result. Tests lower them so that small tables reach every path.
"""

from dataclasses import dataclass


@dataclass
class Tuning:
    # A node of at most this many rows (more with many classes) is finished by the subtree kernel.
    small_node_rows: int = 1536
    # A batch of large nodes in memory has up to about this many rows,
    batch_rows: int = 1 << 19
    # and its histograms have up to about this many bytes, so that they stay in the cache.
    batch_bytes: int = 1 << 21
    # A numeric column has this many bins. With one more for missing values, they fit in a byte.
    max_bins: int = 255
    # This many rows are sampled to place the edges of the bins.
    sample_rows: int = 4096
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
    # The scan counts this many rows at a time: enough to read ahead, and few enough to cache.
    block_rows: int = 24_576
    # From this many rows on, text is coded by a kernel.
    hashed_rows: int = 50_000
    # Less work than this many cells is not worth a thread.
    thread_cells: int = 1 << 18
    # A dense histogram has up to this many counters. A larger one is split or kept sparse.
    histogram_counters: int = 1 << 22
    # A part of a table has up to this many cells, and so has a node that one worker finishes.
    part_cells: int = 1 << 24
    # One pass brings back up to this many cells of promising bins. With more, they are refined.
    fetched_cells: int = 1 << 22
    # A file with more cells than this is read in parts.
    whole_file_cells: int = 100_000_000
    # A large file's column is cleaned by its different texts, if it has no more than this.
    listed_texts: int = 50_000


TUNING = Tuning()
