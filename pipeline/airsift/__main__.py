"""`python -m airsift`."""

from airsift.cli import main

main()
