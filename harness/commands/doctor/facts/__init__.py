"""Reads facts about releases from their wheels on the index, without installing them."""
