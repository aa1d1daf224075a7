"""The pytest plugin: targets, judging, recording. ``cases/conftest.py`` loads ``hooks``."""
