"""Experiments that show how well descriptors recognise a data set, and what changes they survive."""

from texcore.evaluation._companions import with_companions as with_companions
from texcore.evaluation._cross_validation import CrossValidationResult, cross_validation
from texcore.evaluation._features import FeatureCache
from texcore.evaluation._few_shot import FewShotResult, few_shot
from texcore.evaluation._fixed import FixedResult, fixed_condition
from texcore.evaluation._methods import Method
from texcore.evaluation._methods import as_methods as as_methods
from texcore.evaluation._ranks import RankResult, rank_measures
from texcore.evaluation._result import Classification, Result
from texcore.evaluation._scale import ScaleResult, scale_invariance
from texcore.evaluation._suites import SUITES, suite
from texcore.evaluation._sweep import SweepResult, sweep
from texcore.evaluation._table import Table

__all__ = [
    "SUITES",
    "Classification",
    "CrossValidationResult",
    "FeatureCache",
    "FewShotResult",
    "FixedResult",
    "Method",
    "RankResult",
    "Result",
    "ScaleResult",
    "SweepResult",
    "Table",
    "cross_validation",
    "few_shot",
    "fixed_condition",
    "rank_measures",
    "scale_invariance",
    "suite",
    "sweep",
]
