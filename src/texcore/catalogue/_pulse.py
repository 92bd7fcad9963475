from functools import partial

from texcore.catalogue._entry import Entry
from texcore.features._pulse import icm, pcnn, scm, signature_names

ENTRIES = (
    Entry(
        pcnn, "Entropy signature of a pulse-coupled neural network", partial(signature_names, "pcnn"), "l2"
    ),
    Entry(icm, "Entropy signature of the intersecting cortical model", partial(signature_names, "icm"), "l2"),
    Entry(scm, "Entropy signature of the spiking cortical model", partial(signature_names, "scm"), "l2"),
)
