"""Works out what the text in a cell means: a number, a date, a word or a missing value."""
