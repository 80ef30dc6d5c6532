"""What every backend shares: the records that declare and resolve a call, its operands, and its results."""
