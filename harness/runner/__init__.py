"""Supervising the cases or a command on a stack."""
