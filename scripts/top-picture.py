#!/usr/bin/python3
"""Draws docs/top.png from "bin/otelrdma top --demo". Needs Debian's tmux, python3-pil and fonts-dejavu-core."""

import pathlib
import re
import subprocess
import tempfile
import time

from PIL import Image, ImageDraw, ImageFont

REPOSITORY = pathlib.Path(__file__).resolve().parent.parent
COLUMNS = 80
ROWS = 20
SECONDS = 22  # top runs this long before the capture, which is enough to fill its history.

# These sizes are in pixels.
CELL_WIDTH = 11
CELL_HEIGHT = 23
MARGIN = 12

BACKGROUND = "#17181d"
TEXT = "#d8dadf"
YELLOW = "#e5c07b"
RED = "#ff6b6b"
FONTS = "/usr/share/fonts/truetype/dejavu/"

# These are the numbers in a terminal's escape sequences for text attributes (SGR).
SGR_RESET = "0"
SGR_BOLD = "1"
SGR_REVERSE = "7"
SGR_RED = "31"
SGR_YELLOW = "33"
SGR_DEFAULT_COLOUR = "39"


def capture_screen():
    """Returns what top shows, with the escape sequences for its colours."""
    with tempfile.TemporaryDirectory() as directory:
        tmux = ["tmux", "-u", "-f", "/dev/null", "-S", directory + "/socket"]
        top = [str(REPOSITORY / "bin/otelrdma"), "top", "--demo"]
        subprocess.run(tmux + ["new-session", "-d", "-x", str(COLUMNS), "-y", str(ROWS), "-e", "LANG=C.UTF-8"] + top, check=True)
        try:
            time.sleep(SECONDS)
            return subprocess.check_output(tmux + ["capture-pane", "-e", "-p"], encoding="utf-8")
        finally:
            subprocess.run(tmux + ["kill-server"], check=True)


def cells(screen):
    """Yields the column, row and character of each cell, and the numbers of the SGR attributes in force there."""
    attributes = set()
    for row, line in enumerate(screen.splitlines()):
        column = 0
        for sequence, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if character:
                yield column, row, character, attributes
                column += 1
                continue
            for number in sequence.split(";"):
                if number in ("", SGR_RESET):
                    attributes = set()
                elif number == SGR_DEFAULT_COLOUR:
                    attributes -= {SGR_RED, SGR_YELLOW}
                else:
                    attributes.add(number)


def draw(screen):
    """Returns a picture of the captured screen."""
    regular = ImageFont.truetype(FONTS + "DejaVuSansMono.ttf", 18)
    bold = ImageFont.truetype(FONTS + "DejaVuSansMono-Bold.ttf", 18)
    picture = Image.new("RGB", (COLUMNS * CELL_WIDTH + 2 * MARGIN, ROWS * CELL_HEIGHT + 2 * MARGIN), BACKGROUND)
    pen = ImageDraw.Draw(picture)
    for column, row, character, attributes in cells(screen):
        x = MARGIN + column * CELL_WIDTH
        y = MARGIN + row * CELL_HEIGHT
        colour = TEXT
        if SGR_RED in attributes:
            colour = RED
        if SGR_YELLOW in attributes:
            colour = YELLOW
        if SGR_REVERSE in attributes:
            pen.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 2), fill=colour)
            colour = BACKGROUND
        pen.text((x, y), character, font=bold if SGR_BOLD in attributes else regular, fill=colour)
    return picture


draw(capture_screen()).quantize(64).save(REPOSITORY / "docs/top.png", optimize=True)
