"""`texcore evaluate`: which descriptor survives a data set's changes of scale and light."""

import inspect
import re
import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from texcore.cli._interrupt import interruptible
from texcore.cli._options import Threads
from texcore.cli._outputs import check_output

if TYPE_CHECKING:
    from texcore.datasets import Dataset
    from texcore.evaluation import Method, Result

PROTOCOLS = ("scale", "ranks", "few-shot", "sweep")
STANDARD_OUTPUT = Path("-")
# How an earlier run's file starts. Nothing else is overwritten, so no image, mask or manifest can be.
_SIGNATURES = {
    "evaluation JSON": rb'\{\s*"format_version": \d+,\s*"protocol"',
    "evaluation CSV": rb"descriptor,[^\n]*synthetic",
    "report": rb'<!doctype html>.*<meta name="generator" content="texcore">',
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
            help="Such as lbp:points=16,radius=2; repeat for more. Default: lbp, blobs, car, scale_ladder.",
        ),
    ] = None,
    suite: Annotated[
        str | None, Option(metavar="NAME", help="A paper's rows: uhl-wimmer or vacha-haindl.")
    ] = None,
    protocol: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="scale, ranks, few-shot or sweep. "
            "Default: the suite's own; else scale where the data has scales, and sweep where not.",
        ),
    ] = None,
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
            help="few-shot: fit feature spreads on the training images (default) or the whole collection.",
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
        int | None, Option(metavar="N", help="Of few-shot's draws and the sweep's noise (default 0).")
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
) -> None:
    """Compare descriptors under changes of scale and light."""
    from texcore import datasets, evaluation, set_num_threads
    from texcore.evaluation._companions import with_companions
    from texcore.report.results import as_csv, as_json, print_result, progress_bar

    outputs = {kind: path for kind, path in zip(_SIGNATURES, (json, csv, report), strict=True) if path}
    _check_outputs(outputs, Path(dataset))
    if threads:
        set_num_threads(threads)
    methods = _methods(descriptors, suite, seeds)
    data = datasets.load(dataset)
    if chosen := _conditions("--where", where) | ({"label": _items(classes)} if classes else {}):
        data = data.subset(**chosen)
    given = {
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
    run = _protocol(protocol, suite, data, settings)
    if suite == "vacha-haindl" and not settings.keys() & {"train_scale", "test_scales"}:
        settings = _full_size_scales(data, run) | settings
    cache = evaluation.FeatureCache() if report else None
    with progress_bar() as progress:
        result = run(data, methods, cache=cache, progress=progress, **settings)
    if json:
        _write(json, as_json(result))
    if csv:
        _write(csv, as_csv(result))
    if STANDARD_OUTPUT not in outputs.values():
        print_result(result, details=details)
    if report and cache:
        from texcore.report.page import as_html

        with progress_bar() as progress:
            results = with_companions(result, methods, cache, progress, matrix=matrix is not False)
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


def _methods(specs: list[str] | None, suite: str | None, seeds: int | None) -> "list[Method]":
    from texcore import evaluation
    from texcore.evaluation._methods import as_methods

    methods = evaluation.suite(suite) if suite is not None else []
    if specs or not methods:
        methods += as_methods(specs or None)
    return methods if seeds is None else as_methods([replace(method, seeds=seeds) for method in methods])


def _protocol(
    name: str | None, suite: str | None, data: "Dataset", settings: dict[str, Any]
) -> "Callable[..., Result]":
    """The protocol's function. A setting that it would ignore is refused."""
    from texcore import evaluation
    from texcore._core import options

    functions = evaluation.scale_invariance, evaluation.rank_measures, evaluation.few_shot, evaluation.sweep
    runs: dict[str, Callable[..., Result]] = dict(zip(PROTOCOLS, functions, strict=True))
    if "train_where" in settings and name in (None, "few-shot"):
        run: Callable[..., Result] = evaluation.fixed_condition
        context = "--train-where"
    else:
        if name is None and (
            suite == "vacha-haindl"
            or settings.keys() & {"shots", "draws", "dictionary_draws", "spreads", "rescale"}
        ):
            name = "few-shot"
        elif name is None:
            has_scales = "scale" in data.conditions and len(data.values("scale")) > 1
            name = "scale" if has_scales or settings.keys() & {"train_scale", "test_scales"} else "sweep"
        run, context = runs[options.choice("protocol", name, runs)], f"the {name} protocol"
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


def _check_outputs(outputs: dict[str, Path], source: Path) -> None:
    """Refuse before the work what could not be written after it, or would destroy something."""
    targets = [path.resolve() for path in outputs.values()]
    for (kind, path), target in zip(outputs.items(), targets, strict=True):
        if targets.count(target) > 1:
            raise ValueError(f"two outputs go to {path}; give each a file of its own")
        if path != STANDARD_OUTPUT:
            check_output(path, [source], kind, partial(_starts_with, _SIGNATURES[kind]))


def _starts_with(pattern: bytes, path: Path) -> bool:
    with path.open("rb") as stream:
        return bool(re.match(pattern, stream.read(1000), re.DOTALL))


def _write(path: Path, text: str) -> None:
    from texcore._storage.files import atomic_write

    with nullcontext(sys.stdout.buffer) if path == STANDARD_OUTPUT else atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))
