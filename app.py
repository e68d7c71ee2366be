"""`python app.py` is `docowl serve`."""

import sys

from controller.cli import main

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))
