"""The papers' own figures, in percent."""

import pandas as pd

SEGMENT_LENGTHS_S = (1, 2, 5, 10, 15)

FIRST_TABLE_2 = pd.DataFrame.from_dict(
    {
        "centroid": (18.5, 17.1, 14.6, 13.5, 10.6),
        "flux": (31.6, 27.8, 17.1, 15.3, 14.4),
        "rolloff": (20.4, 20.3, 15.3, 13.0, 10.6),
        "zcr": (19.7, 20.6, 16.3, 14.7, 10.3),
        "energy": (25.6, 18.6, 14.8, 13.1, 11.6),
        "mfcc1": (10.8, 10.0, 7.7, 7.4, 4.0),
        "mfcc2": (16.4, 15.7, 13.6, 12.1, 10.0),
        "mfcc3": (12.5, 11.5, 8.8, 8.0, 4.1),
        "mfcc4": (15.8, 15.5, 11.8, 11.0, 6.4),
        "naive": (8.8, 8.6, 6.9, 6.4, 3.4),
        "full": (8.4, 8.3, 6.7, 6.7, 3.7),
        "bnc": (8.5, 8.2, 6.8, 6.6, 3.5),
    },
    orient="index",
    columns=SEGMENT_LENGTHS_S,
)
FIRST_BEST_FIVE = ("mfcc3", "mfcc1", "mfcc4", "centroid", "energy")
FIRST_OVERALL = {"best kNN": 6.34, "with the vote": 5.48, "without": 4.23, "unclassified": 1.99}
"""Section 4.2, and the averages of Table 3."""

SECOND_FRAMES = 297_600
SECOND_TABLE_1 = pd.Series(
    {"amr": 83.06, "hzcrr": 74.34, "vsf": 79.11, "lster": 78.51, "var_mfcc": 88.37, "met": 83.35}
)
SECOND_TABLE_2 = 99.83
SECOND_TABLE_3 = pd.DataFrame(
    [(99.77, 0.06, 0.17), (0.03, 99.94, 0.02), (0.35, 0.09, 99.56)],
    index=("speech", "music", "both"),
    columns=("speech", "music", "both"),
)
