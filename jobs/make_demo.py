"""Makes the demo recording and its true labels from two Debian packages.

Needs apt-get, dpkg-deb and ffmpeg. The credits are in pipeline/airsift/demo/CREDITS.md.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

RATE = 16_000
DEMO = Path(__file__).parents[1] / "pipeline" / "airsift" / "demo"
RAW = ["-f", "f32le", "-ac", "1", "-ar", str(RATE)]


def read(path: Path) -> np.ndarray:
    decoded = subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *RAW, "-"])
    return np.frombuffer(decoded, np.float32)


def at_level(samples: np.ndarray, decibels: float) -> np.ndarray:
    return samples * 10 ** (decibels / 20) / samples.std()


def scenes(root: Path) -> list[tuple[str, np.ndarray]]:
    talk = [read(path) for path in sorted(root.glob("**/librivox/*.wav"))]
    talk = at_level(np.concatenate([clip[RATE // 10 : -RATE // 10] for clip in talk]), -22)
    palace, jungle = (
        read(next(root.glob(f"**/{name}.ogg"))) for name in ("hr-savino-palace", "hr3-jungle")
    )
    static = np.random.default_rng(0).normal(size=5 * RATE)
    return [
        ("speech", talk[: 13 * RATE]),
        ("music", at_level(palace[30 * RATE : 44 * RATE], -20)),
        ("both", talk[13 * RATE : 23 * RATE] + at_level(palace[44 * RATE : 54 * RATE], -29)),
        ("silence", np.zeros(4 * RATE)),
        ("noise", at_level(static, -30)),
        ("music", at_level(jungle[40 * RATE : 54 * RATE], -20)),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        packages = ["pocketsphinx-testdata", "hyperrogue-music"]
        subprocess.run(["apt-get", "download", *packages], cwd=folder, check=True)
        for package in Path(folder).glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, folder], check=True)
        labels, parts = zip(*scenes(Path(folder)), strict=True)
    subprocess.run(
        [
            "ffmpeg",
            "-v",
            "error",
            "-y",
            *RAW,
            "-i",
            "-",
            "-q:a",
            "4",
            "-bitexact",
            DEMO / "demo.ogg",
        ],
        input=np.concatenate(parts).astype(np.float32).tobytes(),
        check=True,
    )
    ends = np.cumsum([len(part) // RATE for part in parts])
    rows = [
        f"demo.ogg,{a},{b},{label}" for a, b, label in zip([0, *ends], ends, labels, strict=False)
    ]
    (DEMO / "demo.csv").write_text("\n".join(["file,start,end,label", *rows, ""]))


if __name__ == "__main__":
    main()
