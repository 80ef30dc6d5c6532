"""The array API: check the arguments, plan, and call the engine."""
