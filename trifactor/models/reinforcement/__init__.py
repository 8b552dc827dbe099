"""Reinforcement learners over tables of states, assembled from shared parts."""
