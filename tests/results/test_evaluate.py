import json

import mir_eval
import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from airsift.errors import UsageError
from airsift.labels import LABEL_NAMES
from airsift.results.evaluate import evaluate
from airsift.results.metrics import boundary_counts
from airsift.spans import Spans
from tests.support.synthetic import Made, write_tables


def scored(tmp_path, rows, made, **options):
    """`made` is by name below `tmp_path`, or by URL."""
    out = tmp_path / f"out{len(list(tmp_path.iterdir()))}"
    write_tables(out, {n if "://" in n else str(tmp_path / n): Made(r) for n, r in made.items()})
    lines = ["file,start,end,label", *(",".join(map(str, row)) for row in rows)]
    (tmp_path / "truth.csv").write_text("\n".join(lines))
    return evaluate(out, tmp_path / "truth.csv", **options)


def random_spans(rng):
    """100 s, with edges on a 10 ms grid and a change of label at each."""
    edges = np.unique([0, 10_000, *rng.integers(10_000, size=60)]) / 100
    labels = np.cumsum(rng.integers(1, 4, size=len(edges) - 1)) % 4
    return np.column_stack([edges[:-1], edges[1:]]), [LABEL_NAMES[label] for label in labels]


@pytest.mark.parametrize("seed", range(5))
def test_scores_are_those_of_mir_eval_and_scikit_learn(tmp_path, seed):
    rng = np.random.default_rng(seed)
    (truth, true_labels), (guess, guessed_labels) = random_spans(rng), random_spans(rng)
    rows = [("a.wav", *span, label) for span, label in zip(truth, true_labels, strict=True)]
    runs = list(zip(guessed_labels, np.diff(guess).ravel(), strict=True))
    result = scored(tmp_path, rows, {"a.wav": runs}, window=0.505)

    expected = mir_eval.segment.detection(truth, guess, window=0.505, trim=True)
    assert result.boundaries == pytest.approx(expected)
    times = np.arange(10_000) / 100 + 0.005
    a = np.array(mir_eval.util.interpolate_intervals(truth, true_labels, times))
    b = np.array(mir_eval.util.interpolate_intervals(guess, guessed_labels, times))
    assert result.error_rate == pytest.approx(np.mean(a != b))
    assert result.confusion == pytest.approx(confusion_matrix(a, b, labels=LABEL_NAMES) / 100)
    for labels in (["speech"], ["noise"], ["music", "both"]):
        sides = np.isin(a, labels), np.isin(b, labels)
        expected = precision_recall_fscore_support(*sides, average="binary")[:3]
        assert result.scores(*labels) == pytest.approx(expected)


ROWS = [("a.wav", 0, 10, "speech"), ("a.wav", 10, 20, "music"), ("b.wav", 20, 100.04, "both")]
MADE = {"a.wav": [("speech", 10.4), ("music", 9.6)], "b.wav": [("noise", 20), ("speech", 80)]}


def test_time_is_pooled_and_the_worst_comes_first(tmp_path):
    result = scored(tmp_path, ROWS, MADE)
    document = json.loads(json.dumps(result.as_dict(), allow_nan=False))
    assert document["error_rate"] == pytest.approx(0.804)
    assert document["any_speech"]["recall"] == 1
    assert document["labels"]["both"] == {"precision": None, "recall": 0, "f": 0}
    assert document["boundaries"]["f"] == 1
    assert [one["wrong_s"] for one in document["worst"]] == pytest.approx([80, 0.4])
    assert "Error: 80.40% of 100.0 annotated seconds" in str(result)


@pytest.mark.parametrize(
    ("options", "wrong_s", "annotated_s"),
    [
        ({"collar": 0.25}, 79.75 + 0.15, 99.25),
        ({"count_as": ["both=speech"]}, 0.4, 100),
        ({"count_as": {"both": "ignore"}}, 0.4, 20),
        ({"label_map": {"both": "speech"}}, 0.4, 100),
    ],
)
def test_options_change_what_is_scored(tmp_path, options, wrong_s, annotated_s):
    document = scored(tmp_path, ROWS, MADE, **options).as_dict()
    assert (document["wrong_s"], document["annotated_s"]) == pytest.approx((wrong_s, annotated_s))


def test_boundaries_in_and_beside_unlabelled_time_are_not_held_against_the_labels():
    reference = Spans.of([0, 30], [10, 40], [1, 2])
    estimate = Spans.of([0, 5, 9.8, 20, 30.3], [5, 9.8, 20, 30.3, 60], [1, 2, 1, 0, 2])
    assert boundary_counts(reference, estimate).tolist() == [0, 1, 0]


def test_a_failed_recording_counts_as_wrong(tmp_path, caplog):
    assert scored(tmp_path, ROWS[:2], {"a.wav": []}).as_dict()["confusion_s"]["music"] == {
        "speech": 0,
        "music": 0,
        "missing": 10,
    }
    assert "row 2" in caplog.text


def test_an_unlabelled_recording_stops_the_score_unless_skipped(tmp_path):
    only_a = {"a.wav": MADE["a.wav"]}
    with pytest.raises(UsageError, match=r"row 4: .*b\.wav is not in"):
        scored(tmp_path, ROWS, only_a)
    assert scored(tmp_path, ROWS, only_a, skip_absent=True).error_rate == pytest.approx(0.02)


def test_moved_audio_is_matched_only_beyond_doubt(tmp_path):
    made = {"s3://archive/one/a.wav": MADE["a.wav"], "s3://archive/two/a.wav": [("noise", 20)]}
    assert scored(tmp_path, [("one/a.wav", 0, 10, "speech")], made).error_rate == 0
    with pytest.raises(UsageError, match="not clear which recording"):
        scored(tmp_path, ROWS[:2], made)
    (tmp_path / "a.wav").write_text("another recording of the same name")
    with pytest.raises(UsageError, match="is not in"):
        scored(tmp_path, ROWS[:2], {"s3://archive/a.wav": MADE["a.wav"]})


@pytest.mark.parametrize("options", [{"collar": -1}, {"collar": 500}, {"count_as": ["talk=music"]}])
def test_senseless_options_are_refused(tmp_path, options):
    with pytest.raises(UsageError):
        scored(tmp_path, ROWS, MADE, **options)
