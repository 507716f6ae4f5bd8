"""Running one step as a notebook cell, and showing what it produced."""
