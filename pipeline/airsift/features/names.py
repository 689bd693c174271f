"""The names of the features, in the order of every array that holds them."""

STATISTICS_OF = {
    "centroid": ("centroid_max_to_median", "centroid_moment3"),
    "flux": ("flux_std", "flux_moment3"),
    "rolloff": ("rolloff_std", "rolloff_moment3"),
    "zcr": ("zcr_max_to_median", "zcr_moment3"),
    "energy": ("energy_high_share", "energy_low_share"),
    "mfcc1": ("mfcc1_std", "mfcc1_moment4"),
    "mfcc2": ("mfcc2_std", "mfcc2_moment4"),
    "mfcc3": ("mfcc3_std", "mfcc3_moment4"),
    "mfcc4": ("mfcc4_std", "mfcc4_moment4"),
}
"""Giannakopoulos et al., Table 1: nine features with two statistics each."""

CELL_STATISTICS = tuple(name for pair in STATISTICS_OF.values() for name in pair)

CASTAN_FEATURES = ("amr", "hzcrr", "vsf", "lster", "var_mfcc", "met")
"""Castan et al., section 2."""

PIECE_FEATURES = CELL_STATISTICS + CASTAN_FEATURES
