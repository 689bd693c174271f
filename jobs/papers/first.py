"""Giannakopoulos et al., section 4. Errors are in percent."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pgmpy.inference import VariableElimination

from airsift.analysis.pieces import cell_means
from airsift.analysis.settings import Settings
from airsift.engine.partitions import DaskPartitions
from airsift.features.names import CELL_STATISTICS, STATISTICS_OF
from airsift.grid import TICKS_PER_S
from airsift.labels import Label
from airsift.models.examples import FOLDS, Examples
from airsift.models.knn_bn.fit import combine, decisions
from airsift.models.knn_bn.knn import count_patterns, fit_knns
from airsift.models.knn_bn.model import patterns_of, votes_of
from airsift.models.knn_bn.networks import factors_of, fit_combiner
from airsift.models.knn_bn.propagation import propagate
from jobs.papers import published
from jobs.papers.folds import draw_folds, groups_of_rows

LABELS = (Label.SPEECH, Label.MUSIC)
NETWORKS = ("naive", "full", "bnc")
BN_SIZES = (50, 100, 200, 500, 1000, 2000, 5000)


def table_2(corpus, way, *, repeats):
    """Each kNN and each network, by segment length."""
    errors = {}
    for length_s in published.SEGMENT_LENGTHS_S:
        trials = [
            [*_knn_errors(test), *(_network_error(name, fit, test) for name in NETWORKS)]
            for fit, test in _trials(corpus, length_s, way, repeats)
        ]
        errors[length_s] = np.mean(trials, axis=0)
    return pd.DataFrame(errors, index=[*STATISTICS_OF, *NETWORKS])


def figure_3(corpus, *, repeats):
    """Error reduction against the best kNN, by the networks' training cases. Segments of 2 s."""
    rng, rows = np.random.default_rng(0), []
    for fit, test in _trials(corpus, 2, "at random", repeats):
        best = _knn_errors(test).min()
        for size in (size for size in BN_SIZES if size <= fit.shape[1]):
            some = fit[:, rng.choice(fit.shape[1], size, replace=False)]
            errors = {name: _network_error(name, some, test) for name in NETWORKS}
            rows.append({"cases": size} | {n: error_reduction(best, e) for n, e in errors.items()})
    return pd.DataFrame(rows).groupby("cases").mean()


def error_reduction(least_error, combiner_error):
    """Section 4.1: e_red, from e_min and e_comb."""
    return 100 * (least_error - combiner_error) / least_error


def fit_system(corpus):
    """The kNNs and their counted patterns, from region-grown pieces, as `train` does it."""
    parts = [
        replace(one.extracted, result=None).examples(LABELS, CELL_STATISTICS) for one in corpus
    ]
    rows = Examples.join(parts)
    folds = draw_folds("by recording", groups_of_rows(corpus, parts), rows.classes, FOLDS)
    rows = replace(rows, folds=folds.astype(np.int8))
    knns = fit_knns(DaskPartitions([rows]), len(LABELS))
    return knns, knns.count_patterns(rows)


def ranking(system):
    model = combine(*system, LABELS, network="bnc", best=5)
    table = pd.DataFrame(model.ranking, index=pd.RangeIndex(1, 10, name="rank"))
    table["error_rate"] *= 100
    return table.assign(paper=[*published.FIRST_BEST_FIVE, "", "", "", ""])


def table_3(system, broadcasts):
    """Segmentation and the BNC together, on the time annotated as speech or music."""
    alone = combine(*system, LABELS, network="bnc", best=1)
    rows = {("paper, 5 kNNs", "BBC"): published.FIRST_OVERALL}
    for best in (5, 9):
        model = combine(*system, LABELS, network="bnc", best=best)
        for name, recordings in broadcasts.items():
            without, unclassified = _shares(model, recordings, Settings(unclassified=True))
            rows[f"ours, {best} kNNs", name] = {
                "best kNN": _shares(alone, recordings, Settings())[0],
                "with the vote": _shares(model, recordings, Settings())[0],
                "without": without,
                "unclassified": unclassified,
            }
    return pd.DataFrame.from_dict(rows, orient="index")


def loopy_gap(system, *, cases=20):
    """How far propagation's P(Y) is from pgmpy's exact one, when the first votes are hidden."""
    counts = system[1]
    model, patterns = fit_combiner("full", counts), np.argwhere(counts)
    weights = counts[counts > 0] / counts.sum()
    drawn = np.random.default_rng(0).choice(patterns, cases, p=weights)
    exact, rows = VariableElimination(model), {}
    for hidden in (0, 1, 2, 4):
        result = {f"h{index + 1}": drawn[:, index] for index in range(hidden, 9)}
        loopy = propagate(factors_of(model), result)["Y"][:, 0]
        given = pd.DataFrame(result).to_dict("records")
        gaps = np.abs(loopy - [exact.query(["Y"], e, show_progress=False).values[0] for e in given])
        rows[hidden] = {"mean gap": gaps.mean(), "largest gap": gaps.max()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("hidden votes")


def _segments(extracted, length_s):
    """Cut end to end from a clip of one label, so free of segmentation errors, as D1 is."""
    length = length_s * TICKS_PER_S
    starts = np.arange(int(extracted.duration_s // length_s)) * length
    columns = cell_means(extracted.result.features.cells, starts, starts + length).T
    classes = np.full(len(starts), LABELS.index(extracted.supervision.spans.labels[0]), np.int8)
    return Examples(columns[: len(CELL_STATISTICS)], classes, np.zeros_like(classes))


def _trials(corpus, length_s, way, repeats):
    """A fifth fits the kNNs. Gives the votes, over the true class, on the next two and last two."""
    corpus = [one for one in corpus if one.extracted.supervision.spans.labels[0] in LABELS]
    corpus = [one for one in corpus if one.extracted.duration_s >= length_s]
    parts = [_segments(one.extracted, length_s) for one in corpus]
    rows, groups = Examples.join(parts), groups_of_rows(corpus, parts)
    fifths = draw_folds(way, groups, rows.classes, 5)
    clips = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    rows = replace(rows, folds=(clips % FOLDS).astype(np.int8))  # to choose k
    for turn in range(repeats):
        place = (fifths + turn) % 5
        knns = fit_knns(DaskPartitions([rows.take(place == 0)]), len(LABELS))
        voted = np.vstack([votes_of(knns.tables, knns.edges, rows.columns), rows.classes])
        yield voted[:, np.isin(place, (1, 2))], voted[:, place > 2]


def _knn_errors(voted):
    return 100 * (voted[:-1] != voted[-1]).mean(axis=1)


def _network_error(network, fit, test):
    probabilities, _ = decisions(network, count_patterns(fit[:-1], fit[-1], len(LABELS)))
    return 100 * np.mean(
        probabilities.argmax(axis=1)[patterns_of(test[:-1], len(LABELS))] != test[-1]
    )


def _shares(model, recordings, settings):
    """Wrong and unclassified time."""
    seconds = sum(one.extracted.confusion(model, settings) for one in recordings)[list(LABELS)]
    right, unclassified = seconds[:, LABELS].trace(), seconds[:, Label.UNCLASSIFIED].sum()
    return 100 * np.array([seconds.sum() - right - unclassified, unclassified]) / seconds.sum()
