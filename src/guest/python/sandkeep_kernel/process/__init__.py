"""The interpreter as a process: its threads, descriptors, forks and standby."""
