"""The map and reduce of fitting on embeddings: recordings, or parts of an OUT, to one sample."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc
from dask.task_spec import TaskRef

from airsift.analysis.classify import Labelled
from airsift.analysis.settings import Settings
from airsift.analysis.steps import Labelling
from airsift.engine.cluster import Cluster
from airsift.engine.executor import Result
from airsift.engine.graph import Graph
from airsift.engine.plan import Plan
from airsift.engine.progress import ProgressView
from airsift.engine.tasks import Batch, Job
from airsift.inputs.annotations import Annotated
from airsift.inputs.sources import Source
from airsift.models.base import Model
from airsift.models.file import model_to_bytes
from airsift.storage.locations import Location
from airsift.tables.parts import Part
from airsift.tables.scored import NOT_SCORED, SCORED_TABLES, Scored, scored_recordings
from airsift.tables.snapshot import Snapshot
from airsift.training.excerpts import Excerpt, excerpts_of, sample_of
from airsift.training.extract import left_out, parts_with


@dataclass
class Sample:
    excerpts: list[Excerpt] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    """Of each recording that was read."""
    failed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ScoreJob(Job):
    labelling: Labelling

    pack_bytes = 64 << 20

    def analysis(self) -> Labelling:
        return self.labelling


def sample_annotated(
    annotated: Mapping[str, Annotated],
    classes: Sequence[str],
    net: Model,
    tables: Snapshot | None,
    cluster: Cluster,
    *,
    progress: bool,
) -> Sample:
    """From `tables`, under whose names `annotated` then is, or else from the audio."""
    with cluster.open() as executor, ProgressView(visible=progress and not tables) as view:
        results: Iterable[Result | None]
        if tables:
            out, units = executor.context.for_workers(tables.out), net.stored_scores
            results = executor.execute(
                Graph.of(sample_part, out, part, own, classes, units)
                for part, own in parts_with(tables, annotated)
            )
        else:

            def extend(graph: Graph, batch: TaskRef, pack: Sequence[Source]) -> TaskRef:
                own = {source.name: annotated[source.name] for source in pack}
                return graph.add(sample_batch, batch, own, classes)

            if executor.context.decoders:
                net.prepare()
            job = ScoreJob(
                executor.context, Labelling(model_to_bytes(net, trained_on={}), Settings())
            )
            sources = [one.source for one in annotated.values()]
            results = Plan(job, executor, extend=extend).run(sources, view)
        whole = Sample()
        for batch, _ in filter(None, results):
            whole.excerpts = sample_of(whole.excerpts + batch.value.excerpts, len(classes))
            whole.seconds |= batch.value.seconds
            whole.failed |= batch.value.failed
    whole.failed = left_out(annotated, whole.seconds, whole.failed, NOT_SCORED)
    return whole


def sample_part(
    out: Location,
    part: Part,
    annotated: Mapping[str, Annotated],
    classes: Sequence[str],
    units: dict[str, float],
) -> Batch:
    is_wanted = pc.field("recording").isin(pa.array(annotated, pa.string()))
    rows = {table: part.read(out, table).filter(is_wanted) for table in SCORED_TABLES}
    sample = _sampled(scored_recordings(rows, units), annotated, classes)
    recordings = part.read(out, "recordings", ["recording", "status", "error"])
    failed = recordings.filter(is_wanted & (pc.field("status") == "failed")).to_pylist()
    sample.failed = {row["recording"]: row["error"] for row in failed}
    return Batch(sample)


def sample_batch(batch: Batch, annotated: Mapping[str, Annotated], classes: Sequence[str]) -> Batch:
    scored = [
        Scored(name, one.duration_s, one.pieces, one.level_db, one.scores)
        for name, one in batch.value.items()
        if isinstance(one, Labelled)
    ]
    sample = _sampled(scored, annotated, classes)
    sample.failed = {n: str(one) for n, one in batch.value.items() if n not in sample.seconds}
    return replace(batch, value=sample)


def _sampled(
    recordings: Iterable[Scored], annotated: Mapping[str, Annotated], classes: Sequence[str]
) -> Sample:
    sample = Sample()
    for one in recordings:
        sample.excerpts += excerpts_of(one, annotated[one.recording], classes)
        sample.seconds[one.recording] = one.duration_s
    sample.excerpts = sample_of(sample.excerpts, len(classes))
    return sample
