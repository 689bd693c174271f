"""Repeats both papers' experiments, and prints each table beside the published one.

python -m jobs.papers.experiments DATA    # with no folder: a stand-in made from the demo
"""

import sys
from functools import cached_property

import pandas as pd

from jobs.papers import first, published, second
from jobs.papers.folds import WAYS
from jobs.papers.material import real_material, stand_in_material


class Experiments:
    def __init__(self, data=None):
        self.material = real_material(data) if data else stand_in_material()
        self.repeats = 5 if data else 1

    def first_table_2(self):
        """First paper, Table 2: error in % by segment length in seconds"""
        corpus, clips = self.material.corpus, self.material.radio_clips
        sets = [("corpus", corpus, way) for way in WAYS] + [("radio-clips", clips, WAYS[1])]
        ours = {
            f"{name}, {way}": first.table_2(own, way, repeats=self.repeats)
            for name, own, way in sets
        }
        return pd.concat({"paper": published.FIRST_TABLE_2, **ours}, axis=1).round(1)

    def first_figure_3(self):
        """First paper, Figure 3: error reduction in % against the best kNN"""
        return first.figure_3(self.material.corpus, repeats=self.repeats).round(1)

    def first_ranking(self):
        """First paper, section 3.3: the kNNs by criterion C"""
        return first.ranking(self._system).round(1)

    def first_table_3(self):
        """First paper, section 4.2 and Table 3: the whole system, in % of time"""
        return first.table_3(self._system, self.material.broadcasts).round(2)

    def loopy_gap(self):
        """Loopy belief propagation against exact inference, on the full network"""
        return first.loopy_gap(self._system).round(4)

    def second_table_1(self):
        """Second paper, Table 1: accuracy in % of one threshold"""
        ours = {name: second.table_1(*frames) for name, frames in self._frames.items()}
        paper = published.SECOND_TABLE_1.to_frame("")
        return pd.concat({"paper": paper, **ours}, axis=1).round(1)

    def second_table_2(self):
        """Second paper, Table 2: frames that C4.5 classifies correctly, in %"""
        ours = {name: accuracy for name, (accuracy, _) in self._trees.items()}
        return pd.DataFrame({"paper": {WAYS[0]: published.SECOND_TABLE_2}, **ours}).round(2)

    def second_table_3(self):
        """Second paper, Table 3: what each class (rows) is taken for (columns), in %"""
        ours = {name: matrix for name, (_, matrix) in self._trees.items()}
        paper = pd.concat({WAYS[0]: published.SECOND_TABLE_3}, axis=1)
        return pd.concat({"paper": paper, **ours}).round(2)

    @cached_property
    def _system(self):
        return first.fit_system(self.material.corpus)

    @cached_property
    def _frames(self):
        sets = {"corpus": self.material.corpus, "radio-clips": self.material.radio_clips}
        return {name: second.frames_like_the_papers(own) for name, own in sets.items()}

    @cached_property
    def _trees(self):
        return {name: second.tables_2_and_3(*frames) for name, frames in self._frames.items()}


if __name__ == "__main__":
    experiments = Experiments(*sys.argv[1:2])
    for name, experiment in vars(Experiments).items():
        if not name.startswith("_"):
            print(
                f"{experiment.__doc__}\n{experiment(experiments).to_string(na_rep='')}\n",
                flush=True,
            )
