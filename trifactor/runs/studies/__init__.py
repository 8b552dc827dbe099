"""Many runs at once: sweeps that resume, and the spreading of work."""
