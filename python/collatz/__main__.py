"""`python -m collatz`."""

import sys

from collatz._cli import main

if __name__ == "__main__":
    sys.exit(main())
