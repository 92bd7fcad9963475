"""How well the suggested threshold tells known materials from others: `python -m bench.unknown DATASET`.

Each draw makes half the classes known. With KTH-TIPS, references come from scale 6 and queries from 6 to 2.
"""

import sys

import numpy as np

from texcore import Descriptor, Recognizer, datasets

DRAWS = 50


def main(source):
    data = datasets.load(source)
    eligible = np.ones(len(data), bool)
    if "scale" in data.conditions:
        data = data.subset(scale=[6, 5, 4, 3, 2])
        eligible = data.column("scale") == 6
    rows = Descriptor("scale_ladder").extract(data.images)
    labels, random = data.labels, np.random.default_rng(0)
    print("| References a class | Known, accepted | Others, rejected |\n|--:|--:|--:|")
    for shots in (1, 3, 9):
        shares = []
        for _ in range(DRAWS):
            known = random.permutation(data.classes)[: len(data.classes) // 2]
            pools = (np.flatnonzero(eligible & (labels == label)) for label in known)
            references = np.concatenate([random.permutation(pool)[:shots] for pool in pools])
            queries = np.setdiff1d(np.arange(len(data)), references)
            model = Recognizer().add_rows(rows[references], labels[references])
            accepted = model.match_rows(rows[queries]).distance <= model.suggest_threshold()
            is_known = np.isin(labels[queries], known)
            shares.append([accepted[is_known].mean(), 1 - accepted[~is_known].mean()])
        print("| {} | {:.0%} | {:.0%} |".format(shots, *np.mean(shares, axis=0)))


if __name__ == "__main__":
    main(*sys.argv[1:])
