"""The same as `spanzoo train`. See `python train.py --help`."""

import sys

from spanzoo.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]])
