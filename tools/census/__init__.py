"""Takes the census of the torch and k2 operations that recipes call, and counts those that are checked."""
