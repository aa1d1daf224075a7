"""What the controller and the stack both use. It runs on Python 3.7, with the standard library and NumPy."""
