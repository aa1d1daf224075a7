"""Solves, installs and activates conda environments with rattler, under the user's own conda settings.

rattler is imported where it is used, since most commands never need it.
"""
