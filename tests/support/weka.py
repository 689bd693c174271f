"""Weka's J48, to compare trees with."""

import re
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

WEKA_JAR = "/usr/share/java/weka.jar"


class J48(NamedTuple):
    predictions: np.ndarray
    nodes: int
    build_s: float


def run_j48(folder: Path, columns, classes, test_columns, options) -> J48:
    class_count = classes.max() + 1
    train = _write_arff(folder / "train.arff", columns, classes, class_count)
    test = _write_arff(
        folder / "test.arff", test_columns, np.zeros(test_columns.shape[1]), class_count
    )
    j48 = ["java", "-Xmx4g", "-cp", WEKA_JAR, "weka.classifiers.trees.J48"]
    model = folder / "j48.model"
    settings = ["-C", options.confidence, "-M", options.min_cases, "-no-cv"]
    fitted = _run([*j48, "-t", train, *settings, "-d", model])
    listing = _run([*j48, "-l", model, "-T", test, "-p", 0])
    return J48(
        np.array(re.findall(r"^\s*\d+\s+\d+:\S+\s+\d+:c(\d+)", listing, re.M), int),
        int(re.search(r"Size of the tree :\s+(\d+)", fitted)[1]),
        float(re.search(r"build model: ([\d.]+) seconds", fitted)[1]),
    )


def _run(command):
    return subprocess.run(map(str, command), capture_output=True, text=True, check=True).stdout


def _write_arff(path, columns, classes, class_count):
    header = [
        "@relation rows",
        *(f"@attribute f{index} numeric" for index in range(len(columns))),
        "@attribute class {" + ",".join(f"c{index}" for index in range(class_count)) + "}",
        "@data",
    ]
    formats = ",".join(["%.17g"] * len(columns) + ["c%d"])
    rows = np.vstack([columns, classes]).T
    np.savetxt(path, rows, fmt=formats, header="\n".join(header), comments="")
    return path
