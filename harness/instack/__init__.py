"""What runs inside the stack under test, on Python 3.7 and newer."""
