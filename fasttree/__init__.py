"""Ranks a table's columns by what they say about a target, and grows single decision trees."""

import lazy_loader

__version__ = "0.1.0"

# The public names are listed in __init__.pyi. Each loads on first use, because polars and
# scikit-learn take far longer to import than a small scan takes to run.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
