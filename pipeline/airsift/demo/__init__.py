"""A one-minute recording with every label in it. `CREDITS.md` says whose it is."""

from pathlib import Path

DEMO_RECORDING = Path(__file__).with_name("demo.ogg")
