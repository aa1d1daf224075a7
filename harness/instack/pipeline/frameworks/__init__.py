"""A file for each framework, with the stages that run its own code. See docs/development/frameworks.md."""
