"""The kinds of `train` that fit on a net's embeddings: a tagger, and a correction of the labels."""

import math
from collections.abc import Sequence
from typing import Any

from airsift.commands.setup import ChosenModel, check_scored_by, choose_model, model_of
from airsift.engine.cluster import Cluster
from airsift.errors import UsageError
from airsift.inputs.annotations import Annotated
from airsift.models.base import FrameModel, Model
from airsift.models.net.adapted import Adapted
from airsift.models.net.model import Net
from airsift.models.tagger.model import Tagger
from airsift.storage.locations import PathOrUrl
from airsift.tables.matching import match_recordings
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot
from airsift.training.adapt_stored import adapt_stored
from airsift.training.sampling import sample_annotated
from airsift.training.train_tagger import classes_in, train_tagger


def train_on_embeddings(
    kind: str,
    annotated: Sequence[Annotated],
    cluster: Cluster,
    progress: bool,
    *,
    from_: PathOrUrl | None = None,
    stored: PathOrUrl | None = None,
    skip_absent: bool = False,
) -> tuple[Model, dict[str, Any], dict[str, str]]:
    """The model, the facts of its training, and why each unusable recording was left out."""
    if kind == "net" and from_ is None:
        raise UsageError(
            "A net cannot be made from stored tables, only adapted: add --from default."
        )
    classes = classes_in(annotated) if kind == "tagger" else []
    tables = open_tables(stored) if stored else None
    base = _starting_model(from_, tables).stored.model
    base = base.base if isinstance(base, Tagger) else base
    net = base.base if isinstance(base, Adapted) else base
    assert isinstance(base, FrameModel)
    assert isinstance(net, Net)
    named = {one.recording: one for one in annotated}
    if tables:
        named = match_recordings(tables, annotated, skip_absent=skip_absent)
    sample = sample_annotated(named, classes, net, tables, cluster, progress=progress)
    model: Model
    if classes:
        model, facts = train_tagger(sample, classes, base, tables)
    else:
        assert tables
        model, facts = adapt_stored(sample, net, tables)
    hours = round(math.fsum(sample.seconds.values()) / 3600, 3)
    return model, facts | {"recordings": len(sample.seconds), "hours": hours}, sample.failed


def _starting_model(named: PathOrUrl | None, tables: Snapshot | None) -> ChosenModel:
    # The `default` that an OUT was started with may not be today's.
    is_own = tables and named in (None, (tables.settings or {}).get("model"))
    chosen = model_of(tables) if tables and is_own else choose_model(named or "default")
    if not chosen.stored.model.scores_digest:
        whose = f"{tables.out} was labelled with it" if tables and is_own else "--from names it"
        raise UsageError(
            f"{chosen.name} is not a net, and so gives no embeddings, but {whose}. "
            "Use a net, such as default."
        )
    if tables:
        check_scored_by(tables, chosen)
    return chosen
