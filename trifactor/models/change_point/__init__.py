"""Learners for a world that changes without warning (Liakoni, Modirshanechi, Gerstner and Brea 2021)."""
