"""``harness bisect``: from a good end and a bad one to the release that is to blame."""
