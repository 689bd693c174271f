"""The colour of each label, wherever labels are drawn."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = {
    "speech": "#0072b2",
    "both": "#56b4e9",
    "music": "#e69f00",
    "noise": "#cc79a7",
    "silence": "#d9dde3",
    "missing": "#22262b",
    "unclassified": "#009e73",
}
"""In the order of stacking: `both` lies between speech and music, as it counts towards each."""
