"""Saving the variables to one file and loading them again. See docs/snapshots.md."""
