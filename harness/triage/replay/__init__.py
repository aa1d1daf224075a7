"""Running a user's own file again, and saying what kind of failure it is."""
