"""Joins tasks, models and analysis: simulation, replay, fitting, sweeps and the command line."""
