"""`texcore evaluate`: how well descriptors recognise a data set, and what changes they survive."""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from csv import reader
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from texcore.cli._inputs import Channels, Page, open_dataset
from texcore.cli._interrupt import interruptible
from texcore.cli._options import Force, Masks, Threads
from texcore.cli._outputs import check_distinct, check_output

if TYPE_CHECKING:
    from texcore.datasets import Dataset
    from texcore.evaluation import Method, Result

# Each protocol's function, and the options that choose it where none is named.
PROTOCOLS = {
    "few-shot": ("few_shot", {"shots", "draws", "dictionary_draws", "spreads", "rescale"}),
    "sweep": ("sweep", {"changes", "side"}),
    "cv": ("cross_validation", {"folds"}),
    "scale": ("scale_invariance", {"train_scale", "test_scales"}),
    "ranks": ("rank_measures", set()),
}
STANDARD_OUTPUT = Path("-")
_CSV_COLUMNS = re.compile(
    "descriptor|synthetic|(balanced_|inverted_)?accuracy|(train|test)_scale|decrease|p_value|significant|shots"
    "|deviation|draws|train_where|score_by|value|change|amount|RoS(S|VS|IS)?|class|images|recall|predicted_.*",
    re.DOTALL,
)


def _starts_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(re.match(pattern, stream.read(1000), re.DOTALL))


def _is_csv(path: Path) -> bool:
    """Whether it is an earlier run's table, with no column added."""
    if not _starts_with(b"descriptor,", path):
        return False
    with path.open(encoding="utf-8", errors="replace", newline="") as stream:
        heading = next(reader(stream))
    return "synthetic" in heading and all(map(_CSV_COLUMNS.fullmatch, heading))


_KINDS: dict[str, Callable[[Path], bool]] = {
    "evaluation JSON": partial(_starts_with, rb'\{\s*"format_version": \d+,\s*"protocol"'),
    "evaluation CSV": _is_csv,
    "report": partial(_starts_with, rb'<!doctype html>.*<meta name="generator" content="texcore">'),
}


@interruptible()
def command(
    dataset: Annotated[
        str, Argument(metavar="DATASET", help="A folder, a CSV manifest, a database's name, or demo.")
    ],
    descriptors: Annotated[
        list[str] | None,
        Option(
            "--descriptor",
            "-d",
            metavar="SPEC",
            help="Such as lbp:points=16,radius=2; repeat for more. "
            "Default: lbp, blobs, car, scale_ladder, and for cv surface.",
        ),
    ] = None,
    join: Annotated[
        bool, Option("--join", help="cv: also score the descriptors joined, as fit joins several -d.")
    ] = False,
    suite: Annotated[
        str | None, Option(metavar="NAME", help="A paper's rows: uhl-wimmer or vacha-haindl.")
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="cv, scale, ranks, few-shot or sweep. Default: the one whose options are given; "
            "else scale where the data has scales, and cv where not.",
        ),
    ] = None,
    folds: Annotated[int | None, Option(metavar="N", help="cv: how many folds (default 5).")] = None,
    train_scale: Annotated[
        str | None, Option(metavar="SCALE", help="By default the database's customary one, or the lowest.")
    ] = None,
    test_scales: Annotated[str | None, Option(metavar="LIST", help="Such as 6,5,4,3,2.")] = None,
    train_where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Train on the images of one condition, and test the others."),
    ] = None,
    score_by: Annotated[
        str | None, Option(metavar="COLUMN", help="With --train-where: the column to give accuracy by.")
    ] = None,
    ties: Annotated[
        str | None,
        Option(metavar="RULE", help="Tied k-NN votes go to the nearest (default) or the lowest class."),
    ] = None,
    neighbours: Annotated[
        int | None,
        Option(metavar="K", help="Average k-NN over k = 1 to K (default 10, less for small classes)."),
    ] = None,
    shots: Annotated[
        str | None, Option(metavar="LIST", help="few-shot: training images a class (default 1,2,3,4,5,6).")
    ] = None,
    draws: Annotated[
        int | None, Option(metavar="N", help="few-shot: random choices of them (default 1000).")
    ] = None,
    dictionary_draws: Annotated[
        int | None,
        Option(metavar="N", help="few-shot: how many of them a texton descriptor gets (default 3)."),
    ] = None,
    spreads: Annotated[
        str | None,
        Option(
            metavar="FROM",
            help="few-shot: standardise on the training images (default) or on the whole collection.",
        ),
    ] = None,
    rescale: Annotated[
        bool | None,
        Option(help="few-shot: make scales from 100% to 50%. By default, where the data has none."),
    ] = None,
    matrix: Annotated[
        bool | None, Option(help="Also train at every test scale. On for few-shot and for a report.")
    ] = None,
    changes: Annotated[
        str | None, Option(metavar="LIST", help="sweep: some of zoom,rotation,gain,gamma,cast,blur,noise.")
    ] = None,
    side: Annotated[
        int | None, Option(metavar="PIXELS", help="sweep: the largest window to describe (default 512).")
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", help="Of cv's folds, few-shot's draws and the sweep's noise (default 0)."),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            metavar="N", help="Average texton descriptors over N dictionaries (default 1, or the suite's)."
        ),
    ] = None,
    classes: Annotated[str | None, Option(metavar="LIST", help="Use only these classes.")] = None,
    where: Annotated[
        list[str] | None, Option(metavar="COLUMN=LIST", help="Use only the images of these conditions.")
    ] = None,
    masks: Masks = None,
    page: Page = None,
    channels: Channels = None,
    threads: Threads = None,
    details: Annotated[bool, Option("--details", help="Print the long tables too.")] = False,
    json: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write every figure as JSON; - prints it in place of the tables."),
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write the main figures as CSV; - prints them likewise.")
    ] = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a self-contained HTML page.")] = None,
    force: Force = False,
) -> None:
    """Compare descriptors by cross-validation, or under changes of scale and light."""
    from texcore import evaluation, set_num_threads
    from texcore._batch.progress import Bar
    from texcore.report.results import as_csv, as_json, print_result

    check_distinct(json, csv, report)
    for path, (kind, is_of_kind) in zip((json, csv, report), _KINDS.items(), strict=True):
        if path and path != STANDARD_OUTPUT:
            check_output(path, [dataset, masks], kind, is_of_kind, force)
    if threads:
        set_num_threads(threads)
    methods = _methods(descriptors, suite, seeds, join)
    data = open_dataset(dataset, masks, page, channels)
    if chosen := _conditions("--where", where) | ({"label": _items(classes)} if classes else {}):
        data = data.subset(**chosen)
    given = {
        "folds": folds,
        "train_scale": train_scale,
        "test_scales": test_scales and _items(test_scales),
        "train_where": _conditions("--train-where", train_where) or None,
        "score_by": score_by,
        "ties": ties,
        "neighbours": neighbours,
        "shots": shots and [int(count) if count.isdecimal() else count for count in _items(shots)],
        "draws": draws,
        "dictionary_draws": dictionary_draws,
        "spreads": spreads,
        "rescale": rescale,
        "matrix": matrix,
        "changes": changes and _items(changes),
        "side": side,
        "seed": seed,
    }
    settings = {name: value for name, value in given.items() if value is not None}
    if join and protocol not in (None, "cv"):
        raise ValueError(f"--join does not apply to the {protocol} protocol; use --protocol cv")
    run = _protocol("cv" if join else protocol, suite, data, settings)
    if suite == "vacha-haindl" and not settings.keys() & {"train_scale", "test_scales"}:
        settings = _full_size_scales(data, run) | settings
    cache = evaluation.FeatureCache() if report else None
    with Bar() as bar:
        result = run(data, methods, cache=cache, progress=bar.show, **settings)
    rendered = {path: render(result) for path, render in ((json, as_json), (csv, as_csv)) if path}
    for path in rendered.keys() - {STANDARD_OUTPUT}:
        _write(path, rendered[path])
    try:
        if STANDARD_OUTPUT in rendered:
            _write(STANDARD_OUTPUT, rendered[STANDARD_OUTPUT])
        elif report != STANDARD_OUTPUT:
            print_result(result, details=details)
    finally:  # a closed pipe must not cost the report
        if report and cache:
            from texcore.report.page import as_html

            with Bar() as bar:
                results = evaluation.with_companions(
                    result, methods, cache, bar.show, matrix=matrix is not False
                )
            _write(report, as_html(results))


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _conditions(flag: str, pairs: list[str] | None) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for pair in pairs or ():
        column, _, values = pair.partition("=")
        if not column.strip() or not _items(values):
            raise ValueError(f"{flag} {pair!r} must be a column and its value, as in tilt=0")
        conditions.setdefault(column.strip(), []).extend(_items(values))
    return conditions


def _methods(
    specs: list[str] | None, suite: str | None, seeds: int | None, join: bool
) -> "list[Method] | None":
    from texcore import evaluation

    if join and len(specs or ()) < 2:
        raise ValueError("--join needs at least two descriptors, as in -d lbp -d car --join")
    methods = evaluation.suite(suite) if suite is not None else []
    if specs:
        methods += evaluation.as_methods([*specs, specs] if join else specs)
    return [method if seeds is None else replace(method, seeds=seeds) for method in methods] or None


def _protocol(
    name: str | None, suite: str | None, data: "Dataset", settings: dict[str, Any]
) -> "Callable[..., Result]":
    """The protocol's function. A setting that it would ignore is refused."""
    from texcore import evaluation
    from texcore._core import options

    if "train_where" in settings and name in (None, "few-shot"):
        run: Callable[..., Result] = evaluation.fixed_condition
        context = "--train-where"
    else:
        if name is None:
            has_scales = "scale" in data.conditions and len(data.values("scale")) > 1
            implied = [key for key, (_, own) in PROTOCOLS.items() if own & settings.keys()]
            name = "few-shot" if suite == "vacha-haindl" else [*implied, "scale" if has_scales else "cv"][0]
        function, _ = PROTOCOLS[options.choice("protocol", name, PROTOCOLS)]
        run, context = getattr(evaluation, function), f"the {name} protocol"
    for setting in settings:
        if setting not in inspect.signature(run).parameters:
            raise ValueError(
                f"--{setting.replace('_', '-')} does not apply to {context}; "
                "leave it out, or choose another --protocol"
            )
    return run


def _full_size_scales(data: "Dataset", run: "Callable[..., Result]") -> dict[str, Any]:
    """Five pyramid levels do not fit into the cut images of KTH-TIPS's far scales, so use the near ones."""
    from texcore.evaluation import few_shot

    scales = [scale for scale in (data.plan.full_size if data.plan else ()) if scale in data.values("scale")]
    return {"train_scale": scales[0], "test_scales": scales} if len(scales) > 1 and run is few_shot else {}


def _write(path: Path, text: str) -> None:
    from texcore._storage.files import atomic_write

    with nullcontext(sys.stdout.buffer) if path == STANDARD_OUTPUT else atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))
