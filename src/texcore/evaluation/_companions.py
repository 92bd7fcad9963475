"""The further experiments that round a result off for a report."""

from texcore.evaluation._features import FeatureCache, Progress
from texcore.evaluation._fixed import FixedResult
from texcore.evaluation._methods import Descriptors
from texcore.evaluation._ranks import RankResult, rank_measures
from texcore.evaluation._result import Result
from texcore.evaluation._scale import scale_invariance
from texcore.evaluation._sweep import SweepResult


def with_companions(
    result: Result, descriptors: Descriptors, cache: FeatureCache, progress: Progress | None = None
) -> list[Result]:
    """The result and, where its images have several scales, the scale matrix and the rank measures."""
    data, settings = result.data, result.settings
    if isinstance(result, SweepResult) and "zoom" in result.changes:
        data, settings = result.zooms(), {"neighbours": 1}
    elif isinstance(result, (SweepResult, FixedResult)) or len(data.values("scale")) < 2:
        return [result]
    same = {
        key: settings[key] for key in ("train_scale", "test_scales", "ties", "neighbours") if key in settings
    }
    results = [result]
    if isinstance(result, (SweepResult, RankResult)):
        results.append(
            scale_invariance(data, descriptors, matrix=True, cache=cache, progress=progress, **same)
        )
    if not isinstance(result, RankResult):
        results.append(rank_measures(data, descriptors, cache=cache, progress=progress, **same))
    return results
