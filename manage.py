#!/usr/bin/env python
"""Django's administrative commands, on the same data and settings as `tracer serve`."""

import sys

if __name__ == "__main__":
    try:
        from tracer.cli.serve.manage import main
    except ImportError as error:
        sys.exit(f"{error}. Run `make install`, then `.venv/bin/python manage.py`.")
    main()
