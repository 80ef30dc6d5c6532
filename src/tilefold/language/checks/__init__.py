"""The checks that need more than one operation to see a fault."""
