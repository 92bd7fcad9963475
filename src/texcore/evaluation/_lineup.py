"""The descriptors of one experiment, checked against its images before any long work."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from texcore._batch import Images
from texcore._core.errors import naming
from texcore.datasets import Dataset
from texcore.evaluation._design import require_classes
from texcore.evaluation._features import Extractor, FeatureCache, Progress
from texcore.evaluation._methods import Candidate, Descriptors, as_methods, candidates


class Lineup:
    """The rows that can run on a data set, with notes on them. Iterating gives each row's Extractor.

    Every image is read first. `pictures` numbers them so that equal ones, and their copies, share a number.
    """

    def __init__(
        self,
        descriptors: Descriptors,
        data: Dataset,
        cache: FeatureCache | None,
        progress: Progress | None,
        *,
        one_seed: bool = False,
        framed: bool = False,
    ) -> None:
        require_classes(data)
        methods = as_methods(descriptors)
        self._data, self._progress = data, progress
        joins = any(isinstance(method.descriptor, (list, tuple)) for method in methods)
        self._keep_features = cache is not None or joins
        cache = cache or FeatureCache()
        # Copies of a photograph are alike in size and kind, so the first stands for all.
        _, firsts, sources = np.unique(data.photographs, return_index=True, return_inverse=True)
        self.pictures = cache._pictures(data, firsts)[sources]
        self.survey = survey = cache._memory(data).survey(data.images.keys[firsts].tolist())
        self._memory, self._shelves = cache._memory(data, grey=survey.mixed), cache._shelves
        rows, notes = candidates(methods, survey, one_seed=one_seed, framed=framed)
        self.notes = [*survey.notes, *notes]
        smallest = firsts[[survey.shapes[:, :2].min(axis=1).argmin()]]
        self.rows = self._accepting(rows, data.images.through(self._memory)[smallest])
        if not self.rows:
            raise ValueError(
                " ".join(["there is no descriptor to evaluate; give one, such as 'lbp'.", *self.notes])
            )

    @property
    def paper_notes(self) -> list[str]:
        """What to say where rows that ask for it are fitted on their test views."""
        labels = "; ".join(row.label for row in self.rows if row.fit_once and row.learns)
        note = "As in the paper, these were fitted on the whole training scale, test images included"
        return [f"{note}, which flatters them: {labels}."] if labels else []

    def __iter__(self) -> Iterator[Extractor]:
        for index, row in enumerate(self.rows):
            self._report(index, 0)
            yield Extractor(self._data, row, self._shelves, self._memory, partial(self._report, index))
            self._report(index, 1)
            if not self._keep_features:
                self._shelves.clear()

    def _accepting(self, rows: list[Candidate], smallest: Images) -> list[Candidate]:
        """Let a catalogue descriptor refuse now, and not after the others' minutes of work."""
        kept = []
        for row in rows:
            try:
                if row.descriptor.builtin and not row.learns_features and (len(rows) > 1 or row.optional):
                    with naming(row.label):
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
