"""Each function damages a library from outside the pipeline. None is evidence about any real release."""
