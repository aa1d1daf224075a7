"""Fails on a lattice that has label 3, and adds a line to calls.txt for each run."""

import sys


def decode(path):
    with open(path) as lattice:
        if any(line.split()[2:3] == ["3"] for line in lattice):
            raise ValueError("label 3 is not in the lexicon")


with open("calls.txt", "a") as calls:
    calls.write("run\n")
decode(sys.argv[1])
