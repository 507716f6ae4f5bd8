"""Installs pinned packages, and compares a replayed analysis with its export."""
