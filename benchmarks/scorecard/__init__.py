"""How many injected faults the cases catch, and pin to the right stage."""
