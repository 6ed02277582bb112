"""The demo's company. Everything in it is made up."""

from pathlib import Path

FOLDER = Path(__file__).parent
