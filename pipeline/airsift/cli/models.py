"""The commands that make and judge models: `train`, `evaluate` and `describe`."""

import json
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import airsift
from airsift.cli.labelling import Dashboard, Scheduler, Workers
from airsift.cli.results import Out
from airsift.models.kinds import TRAINED_KINDS

Annotations = Annotated[
    list[str],
    Argument(
        metavar="ANNOTATIONS",
        help="Tables of file,start,end,label; Label Studio exports; audio with sidecars; "
        "or a folder with a folder per class.",
    ),
]
LabelMap = Annotated[
    list[str] | None,
    Option(metavar="SPELLING=LABEL", help="Such as talk=speech or advert=ignore. May be repeated."),
]


def _for(kinds: str, text: str, *flags: str, metavar: str | None = None) -> Any:
    return Option(*flags, metavar=metavar, help=f"{kinds}: {text}")


_PAPERS = "knn-bn, c45"
_SKIP_ABSENT = "Pass over annotated recordings that OUT lacks."


def train(
    annotations: Annotations,
    out: Annotated[str, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    kind: Annotated[
        str, Option(metavar="|".join(TRAINED_KINDS), help="The kind of model.")
    ] = "net",
    label_map: LabelMap = None,
    held_out: Annotated[
        float | None, _for(_PAPERS, "the share to test on first. Default: 0.2.", metavar="SHARE")
    ] = None,
    stored: Annotated[
        str | None, Option(metavar="OUT", help="Fit on what this OUT stores, with no audio.")
    ] = None,
    audio_of: Annotated[
        str | None, Option(metavar="OUT", help="Read the audio from where this OUT says it is.")
    ] = None,
    skip_absent: Annotated[bool | None, Option("--skip-absent", help=_SKIP_ABSENT)] = None,
    network: Annotated[
        Literal["bnc", "naive", "full"] | None,
        _for("knn-bn", "the combiner. Default: bnc, or naive under 2,000 rows."),
    ] = None,
    best: Annotated[
        int | None, _for("knn-bn", "how many of the nine kNNs to keep. Default: 5.", metavar="N")
    ] = None,
    on: Annotated[
        Literal["frames", "rows"] | None,
        _for("c45", "100 Hz frames (the default), or rows, which `relabel` can use."),
    ] = None,
    min_cases: Annotated[
        int | None, _for("c45", "on each branch. Default: 100 frames or 2 rows.", metavar="N")
    ] = None,
    confidence: Annotated[float | None, _for("c45", "lower prunes more. Default: 0.25.")] = None,
    from_: Annotated[
        str | None,
        _for("net, tagger", "start from this net, such as default.", "--from", metavar="MODEL"),
    ] = None,
    steps: Annotated[int | None, _for("net", "how long to train.", metavar="N")] = None,
    seed: Annotated[int | None, _for("net", "for its random choices. Default: 0.")] = None,
    checkpoint: Annotated[
        str | None, _for("net", "save progress here, and resume from it.", metavar="FILE")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dashboard: Dashboard = None,
) -> None:
    """Fit a model to your own annotations, and test it."""
    training = airsift.train(**locals())
    print(training)
    if training.failed:
        raise typer.Exit(3)


def evaluate(
    out: Out,
    annotations: Annotations,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    label_map: LabelMap = None,
    count_as: Annotated[
        list[str] | None,
        Option(metavar="LABEL=LABEL", help="On both sides, such as both=speech or both=ignore."),
    ] = None,
    collar: Annotated[
        float, Option(metavar="S", help="Not scored, on each side of an annotated edge.")
    ] = 0.0,
    window: Annotated[float, Option(metavar="S", help="How near a boundary must be.")] = 0.5,
    worst: Annotated[int, Option(metavar="N", help="How many recordings to list.")] = 10,
    skip_absent: Annotated[bool, Option("--skip-absent", help=_SKIP_ABSENT)] = False,
) -> None:
    """Score the labels in OUT against annotations."""
    evaluation = airsift.evaluate(**{k: v for k, v in locals().items() if k != "as_json"})
    print(json.dumps(evaluation.as_dict(), indent=1) if as_json else evaluation)


def describe(
    model: Annotated[str, Argument(metavar="NAME|PATH", help="A shipped model or a file.")],
) -> None:
    """Show what a model was trained on, and what it has learnt."""
    print(airsift.describe(model))
