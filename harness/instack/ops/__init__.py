"""The operations that exploring tries, each as a function that draws a valid call."""
