"""The further experiments that round a result off for a report."""

from collections.abc import Callable
from dataclasses import replace

from texcore.evaluation._cross_validation import CrossValidationResult
from texcore.evaluation._features import FeatureCache, Progress
from texcore.evaluation._few_shot import FewShotResult
from texcore.evaluation._fixed import FixedResult
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._ranks import RankResult, rank_measures
from texcore.evaluation._result import Result
from texcore.evaluation._scale import ScaleResult, scale_invariance
from texcore.evaluation._sweep import SweepResult


def with_companions(
    result: Result,
    descriptors: Descriptors,
    cache: FeatureCache,
    progress: Progress | None = None,
    *,
    matrix: bool = True,
) -> list[Result]:
    """The result and, where its images have several scales, the scale matrix and the rank measures.

    What the data cannot support becomes a note, so that it does not cost the reader the rest.
    """
    data, settings = result.data, result.settings
    if isinstance(result, SweepResult) and "zoom" in result.changes:
        data, settings = result.zooms(), {"neighbours": 1}
    elif (
        isinstance(result, (CrossValidationResult, SweepResult, FixedResult)) or len(data.values("scale")) < 2
    ):
        return [result]
    same = {
        key: settings[key] for key in ("train_scale", "test_scales", "ties", "neighbours") if key in settings
    }
    results = [result]

    def attempt(what: str, protocol: Callable[..., Result], **more: bool) -> Result | None:
        try:
            return protocol(data, descriptors, cache=cache, progress=progress, **same, **more)
        except ValueError as error:
            results[0] = replace(results[0], remarks=[*results[0].remarks, f"No {what}: {error}."])
            return None

    if isinstance(result, ScaleResult):
        if matrix and result.matrix is None:
            results[0] = attempt("scale matrix", scale_invariance, matrix=True) or results[0]
    elif not isinstance(result, FewShotResult):
        full = attempt("scale matrix", scale_invariance, matrix=True) if matrix else None
        results += filter(None, [full or attempt("accuracy against scale", scale_invariance)])
    if not isinstance(result, RankResult):
        results += filter(None, [attempt("rank measures", rank_measures)])
    return results
