from texcore.catalogue._entry import Entry
from texcore.features._car import car, car_names

ENTRIES = (Entry(car, "Causal autoregressive (2D CAR) illumination invariants", car_names, "fc3"),)
