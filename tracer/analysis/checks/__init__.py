"""One module for each finding, named by its code, with one function: `check`."""
