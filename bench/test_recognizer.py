import numpy as np
import pytest
from PIL import Image

from bench.peers import networks
from tests.images import PHOTOGRAPHS, texture
from texcore import Recognizer


@pytest.fixture(scope="module")
def model():
    wholes = [texture((600, 600, 3), name) for name in PHOTOGRAPHS]
    images = [wholes[index % 3][index:, 400 - index :][:200, :200] for index in range(250)]
    return Recognizer().fit(images, np.arange(250) % 30)


def test_predict(race, picture, model):
    image = picture((200, 200, 3))
    ours = lambda: model.predict([image])  # noqa: E731
    race(
        "Recognizer.predict, 250 references", (200, 200), ours, networks.DEPLOYED, networks.deployed(image), 7
    )


def test_predict_a_photograph(race, picture, model, tmp_path):
    path = tmp_path / "photograph.jpg"
    Image.fromarray(picture((3000, 4000, 3))).save(path, quality=90)

    def decode():
        with Image.open(path) as opened:
            return np.asarray(opened)

    race(
        "Recognizer.predict, a JPEG file", (3000, 4000), lambda: model.predict([path]), "Pillow", decode, 0.5
    )
