#!/usr/bin/env python
"""Django's administrative commands, on the same data and settings as `tracer serve`."""

from tracer.cli.serve.manage import main

if __name__ == "__main__":
    main()
