"""The loops of the search for a whole tree, which fasttree/search/ directs."""
