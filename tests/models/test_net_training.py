import logging

import numpy as np
import pytest

from airsift.errors import UsageError
from airsift.features.frames import frames_of
from airsift.features.mel import band_edges_hz
from airsift.labels import Label
from airsift.models.net.augment import effects
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import Clip, ClipSet, build_pool, mel_of, variant_counts
from airsift.models.net.layers import net_input
from airsift.models.net.outputs import OUTPUTS, activity
from airsift.models.net.outputs.base import Truth
from airsift.models.net.runtime import GRAPHS
from tests.support.media import RATE, demo

try:
    import librosa
    import torch

    from airsift.models.net import fit
    from airsift.models.net.augment.singing import sung
    from airsift.models.net.graph import graphs
    from airsift.models.net.muon import Muon
    from airsift.models.net.network import Network
except ImportError:
    torch = None


@pytest.fixture
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def pool():
    clips = [Clip(demo(0, 13), "speech", "a"), Clip(demo(13, 27), "instrumental", "b")]
    return build_pool(clips, {"speech": 4, "instrumental": 4}, 3, np.random.default_rng(0))


@pytest.mark.train
@pytest.mark.usefixtures("one_thread")
def test_the_packaged_graphs_are_those_of_the_layers():
    assert {file.name: file.read_bytes() for file in GRAPHS.iterdir()} == graphs()


@pytest.mark.train
@pytest.mark.usefixtures("one_thread")
def test_onnxruntime_scores_as_torch_does_and_weights_come_back():
    torch.manual_seed(0)
    mel = frames_of(demo(10, 16)).mel
    inputs = torch.from_numpy(net_input(mel[None]))
    network = Network(tuple(OUTPUTS))
    for _ in range(20):
        network(inputs)  # moves batch normalisation off the identity
    expected = network.eval()(inputs)[0].detach().numpy()
    net = network.to_net()
    assert expected.std(axis=0).min() > 0.02
    assert net.score_mel(mel).ticks == pytest.approx(expected, abs=0.005)
    again = Network.from_net(net).to_net().weights
    assert all(np.array_equal(again[name], net.weights[name]) for name in again)


@pytest.mark.train
@pytest.mark.usefixtures("one_thread")
def test_a_resumed_run_ends_where_an_unbroken_one_does(pool, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(fit, "SAVE_EVERY", 2)
    checkpoint = tmp_path / "run.pt"

    def run(seed=0, interrupt=False, **options):
        torch.manual_seed(0)
        network = Network(activity.NAMES)

        def loss_of(batch):
            if interrupt and checkpoint.exists():
                raise KeyboardInterrupt
            return fit.output_loss(network(batch[0]), batch[1], activity.NAMES)

        def draw(_, rng):
            return fit.mixtures(Mixer(pool, rng), activity.NAMES, 240)

        optimisers = fit.optimisers_of([network.convolutions[5].matrix], network, 3e-3)
        fitted = fit.fit(network, optimisers, draw, loss_of, steps=4, seed=seed, **options)
        return fitted.to_net().weights

    unbroken = run()
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=checkpoint, interrupt=True)
    with caplog.at_level(logging.INFO, "airsift"):
        caplog.clear()
        resumed = run(checkpoint=checkpoint)
    assert [message[:6] for message in caplog.messages] == ["Step 3", "Step 4"]
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)

    with pytest.raises(UsageError, match="left by a run with other"):
        run(seed=1, checkpoint=checkpoint)
    checkpoint.write_text("my notes")
    with pytest.raises(UsageError, match="not a checkpoint"):
        run(checkpoint=checkpoint)
    assert checkpoint.read_text() == "my notes"


def test_a_mix_of_powers_fluctuates_as_a_mix_of_samples_does():
    rng = np.random.default_rng(1)
    one, other = rng.normal(size=(2, 20 * RATE))
    true = np.log(frames_of(one + other).mel)
    first, second = frames_of(one).mel, frames_of(other).mel
    summed, mixed = np.log(first + second), np.log(effects.mixed(first, second, rng))
    assert mixed.std(axis=0).mean() == pytest.approx(true.std(axis=0).mean(), rel=0.05)
    assert summed.std(axis=0).mean() < 0.8 * true.std(axis=0).mean()


def test_a_mixture_holds_what_its_labels_say():
    def clip_set(band):
        mel = np.full((400, 80), 1e-14, np.float32)
        mel[:, band] = 1
        return ClipSet([(mel, "group")])

    pool = {"speech": clip_set(20), "instrumental": clip_set(30), "static": clip_set(40)}
    mixer, seen, agreed = Mixer(pool, np.random.default_rng(0)), set(), []
    for _ in range(60):
        mel, (labels, _) = mixer.mixture(120)
        assert mel.shape == (480, 80)
        assert np.isfinite(mel).all()
        assert mel.min() >= 0
        share = mel[2::4] / (mel[2::4].max(axis=1, keepdims=True) + 1e-30)
        music = labels & Label.MUSIC > 0
        assert (share[labels & Label.SPEECH > 0, 20] > 1e-4).all()
        assert (share[music, 30] > 1e-6).all()
        agreed.extend(share[~music, 30] < 1e-6)  # but for the tails of fades
        seen.update(labels.tolist())
    assert np.mean(agreed) > 0.95
    assert seen == {0, 1, 2, 3}


def test_the_level_that_is_taught_is_the_level_in_the_mixture(monkeypatch):
    for effect in ("compressed", "band_limited"):  # these move the two apart after the mixing
        monkeypatch.setattr(effects, effect, lambda mel, _: mel)
    noise = np.random.default_rng(0).normal(size=20 * RATE)
    hz = np.fft.rfftfreq(len(noise), 1 / RATE)
    bass, treble = (
        mel_of(np.fft.irfft(np.fft.rfft(noise) * (abs(hz - centre) < 100)))
        for centre in (200, 3000)
    )
    hiss = np.zeros_like(bass) + np.float32(1e-14)
    hiss[:, -1] = 1
    pool = {"speech": treble, "instrumental": bass, "static": hiss}
    mixer = Mixer({k: ClipSet([(mel, "")]) for k, mel in pool.items()}, np.random.default_rng(0))
    widths, misses = band_edges_hz(80)[2:] - band_edges_hz(80)[:-2], []
    for _ in range(200):
        mel, truth = mixer.mixture(30)
        if (truth.labels == Label.BOTH).all() and "babble" not in truth.powers:
            power = mel.mean(axis=0) * widths
            measured = 10 * np.log10(power[:30].sum() / power[30:75].sum())
            misses.append(OUTPUTS["music_db"].target(truth)[0] - measured)
    assert len(misses) > 20
    assert np.abs(misses).mean() < 0.5


def test_an_output_is_not_taught_where_the_mixture_does_not_say():
    def target(name, **powers):
        powers = {kind: np.float32([power]) for kind, power in powers.items()}
        return round(float(OUTPUTS[name].target(Truth(np.int8([1]), powers))[0]), 1)

    assert (target("female", female=1), target("female", male=1, noise=1)) == (1, 0)
    assert (target("laughter", laughter=1, male=2), target("laughter", vocal=1)) == (1, 0)
    assert target("music_db", female=1, song=0.1) == -10
    for name, powers in [
        ("female", {"speech": 1}),
        ("laughter", {"crowd": 1}),
        ("laughter", {"laughter": 0.001, "speech": 1}),
        ("singing", {"both": 1}),
        ("music_db", {"song": 1}),
    ]:
        assert np.isnan(target(name, **powers))


@pytest.mark.train
@pytest.mark.usefixtures("one_thread")
def test_muon_steps_as_that_of_torch_does():
    torch.manual_seed(0)
    start, gradients = torch.randn(8, 24), torch.randn(3, 8, 24)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    reference = torch.optim.Muon([theirs], 0.1, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    for matrix, optimiser in ((ours, Muon([ours], 0.1)), (theirs, reference)):
        for matrix.grad in gradients.clone():
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()


@pytest.mark.train
@pytest.mark.usefixtures("one_thread")
def test_made_singing_holds_its_pitch_as_talk_does_not():
    def steady_share(samples):
        hz = librosa.yin(samples, fmin=60, fmax=600, sr=RATE, frame_length=800, hop_length=1600)
        return np.mean(np.abs(np.diff(12 * np.log2(hz))) < 0.6)

    talk = demo(0, 4)
    assert steady_share(sung(talk, np.random.default_rng(0))) > 1.5 * steady_share(talk)


def test_scarce_kinds_are_multiplied_and_huge_ones_sampled():
    counts = variant_counts({"speech": 2600 * 3600, "a-cappella": 3600, "crowd": 1}, most=8)
    assert counts == pytest.approx({"speech": 0.01, "a-cappella": 4, "crowd": 8})
