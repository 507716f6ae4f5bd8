"""The Python side of a sandbox: runs steps, forks standbys, and saves and loads snapshots."""
