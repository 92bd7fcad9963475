"""Experiments that show which descriptor survives changes of scale and light."""

from texcore.evaluation._features import FeatureCache
from texcore.evaluation._few_shot import FewShotResult, few_shot
from texcore.evaluation._fixed import FixedResult, fixed_condition
from texcore.evaluation._methods import Method
from texcore.evaluation._ranks import RankResult, rank_measures
from texcore.evaluation._result import Classification, Result
from texcore.evaluation._scale import ScaleResult, scale_invariance
from texcore.evaluation._suites import SUITES, suite
from texcore.evaluation._sweep import SweepResult, sweep
from texcore.evaluation._table import Table

__all__ = [
    "SUITES",
    "Classification",
    "FeatureCache",
    "FewShotResult",
    "FixedResult",
    "Method",
    "RankResult",
    "Result",
    "ScaleResult",
    "SweepResult",
    "Table",
    "few_shot",
    "fixed_condition",
    "rank_measures",
    "scale_invariance",
    "suite",
    "sweep",
]
