"""Exploring: varies valid calls, compares each with a twin that must agree, and turns what differs into a script."""
