"""The same as `spanzoo evaluate`. See `python evaluate.py --help`."""

import sys

from spanzoo.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]])
