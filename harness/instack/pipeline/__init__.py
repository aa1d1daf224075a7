"""The reference pipeline: what runs on a target. One source for torch 1.7.1 and newer."""
