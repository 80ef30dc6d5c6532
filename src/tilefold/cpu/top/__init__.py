"""The k largest or smallest elements of each slice, in order, with their indices."""
