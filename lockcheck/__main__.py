"""`python -m lockcheck`."""

from lockcheck.cli import console

if __name__ == "__main__":
    console()
