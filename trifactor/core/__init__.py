"""The contracts that tasks and models keep, and the results that they produce."""
