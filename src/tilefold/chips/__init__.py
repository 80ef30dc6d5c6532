"""What only the chip tools share: the platforms, child processes, source lines, and how findings end a program."""
