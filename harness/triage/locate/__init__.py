"""Running a script with every operation checked, and naming the first that is wrong."""
