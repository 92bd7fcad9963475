"""`python -m texcore`."""

from texcore.cli import main

if __name__ == "__main__":
    main()
