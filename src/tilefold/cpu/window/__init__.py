"""Statistics of a window that moves along some axes."""
