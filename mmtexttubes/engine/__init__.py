"""Loops, hooks and optimizer glue for MMEngine's Runner."""
