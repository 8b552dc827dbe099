"""The loops that lead a model through a task, and what they record."""
