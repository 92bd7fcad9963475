"""The descriptors of one experiment, checked against its images before any long work."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from texcore.datasets import Dataset
from texcore.datasets._lazy import LazyImages
from texcore.evaluation._features import Extractor, FeatureCache, Progress, labelled
from texcore.evaluation._methods import Candidate, Descriptors, as_methods, candidates


class Lineup:
    """The rows that can run on a data set, with notes on them. Iterating gives each row's Extractor."""

    def __init__(
        self,
        descriptors: Descriptors,
        data: Dataset,
        cache: FeatureCache | None,
        progress: Progress | None,
        *,
        one_seed: bool = False,
    ) -> None:
        self._data, self._progress = data, progress
        self._cache, self._keep_features = cache or FeatureCache(), cache is not None
        methods = as_methods(descriptors)
        # Copies of a photograph are alike in size and kind, so the first stands for all.
        firsts = np.unique(data.photographs, return_index=True)[1]
        survey = self._cache.memory(data).survey(data.images.keys[firsts].tolist())
        self._memory = self._cache.memory(data, grey=survey.mixed)
        rows, notes = candidates(methods, survey, one_seed=one_seed)
        self.notes = [*survey.notes, *notes]
        smallest = firsts[[survey.shapes[:, :2].min(axis=1).argmin()]]
        self.rows = self._accepting(rows, data.images.through(self._memory)[smallest])
        if not self.rows:
            raise ValueError(
                " ".join(["there is no descriptor to evaluate; give one, such as 'lbp'.", *self.notes])
            )

    def __iter__(self) -> Iterator[Extractor]:
        for index, row in enumerate(self.rows):
            self._report(index, 0)
            yield Extractor(self._data, row, self._cache, self._memory, partial(self._report, index))
            self._report(index, 1)
            if not self._keep_features:
                self._cache.forget_features()

    def _accepting(self, rows: list[Candidate], smallest: LazyImages) -> list[Candidate]:
        """Let a catalogue descriptor refuse now, and not after the others' minutes of work."""
        kept = []
        for row in rows:
            try:
                if row.descriptor.entry and not row.learns_features and (len(rows) > 1 or row.optional):
                    with labelled(row.label):
                        row.descriptor.extract(smallest)
            except ValueError as refusal:
                if not row.optional:
                    raise
                self.notes.append(f"Left out {refusal}.")
            else:
                kept.append(row)
        return kept

    def _report(self, index: int, share: float) -> None:
        if self._progress:
            self._progress(self.rows[index].label, (index + min(share, 1)) / len(self.rows))
