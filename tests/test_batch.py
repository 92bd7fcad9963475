import multiprocessing
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import texcore
from tests.images import disc, noise, texture
from texcore import Descriptor
from texcore._batch import Images, Job, Row, in_order
from texcore._batch.runner import Runner
from texcore.features import lbp

IMAGES = [noise((30 + seed, 40), seed) for seed in range(12)]
EXPECTED = np.array([lbp(image) for image in IMAGES])


def slow_lbp(image):
    time.sleep(0.002)
    return lbp(image)


@pytest.fixture
def paths(tmp_path):
    files = [tmp_path / f"{index}.png" for index in range(len(IMAGES))]
    for file, image in zip(files, IMAGES, strict=True):
        Image.fromarray(image).save(file)
    return files


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_keep_their_order(paths, threads):
    texcore.set_num_threads(threads)
    mixed = [*paths[:4], *map(str, paths[4:8]), *IMAGES[8:]]
    heard = []
    assert_array_equal(Descriptor(slow_lbp).extract(iter(mixed), progress=heard.append), EXPECTED)
    assert sum(heard) == len(IMAGES)


def test_slow_jobs_share_threads_and_a_single_one_keeps_the_kernels_threads():
    texcore.set_num_threads(2)

    def where(seconds):
        time.sleep(seconds)
        return threading.get_ident(), texcore.get_num_threads()

    places = [place for chunk in in_order(where, [0.03] * 7, 7) for place in chunk]
    assert places[0] == (threading.get_ident(), 2)
    assert len(set(places[1:])) == 2
    assert {threads for _, threads in places[1:]} == {1}


def test_jobs_are_drawn_only_as_results_are_taken():
    texcore.set_num_threads(2)
    drawn = []
    jobs = (drawn.append(index) or 0.001 for index in range(10**6))
    with ThreadPoolExecutor(2) as pool:
        for executor in (None, pool):
            chunks = in_order(time.sleep, jobs, 10**6, executor)
            for _ in range(5):
                next(chunks)
            chunks.close()
    assert len(drawn) < 2000


def test_empty_input():
    assert Descriptor("lbp").extract([]).shape == (0, 59)
    with pytest.raises(ValueError, match="no images"):
        Descriptor("lbp").fit([])


@pytest.mark.parametrize(
    ("images", "error", "message"),
    [
        ("wood.png", TypeError, "one path"),
        (noise((20, 20)), ValueError, "could be one image"),
        (noise((20, 20, 3)), ValueError, "could be one image"),
        (None, TypeError, "list of paths or arrays"),
        (np.array([["a.png", "oak"]]), ValueError, "one column"),
        ([IMAGES[0], noise((2, 2))], ValueError, r"images\[1\]: image is 2x2"),
        ([IMAGES[0], "absent.png"], ValueError, "^cannot read absent.png"),
        ([IMAGES[0], noise((9, 9, 3))], ValueError, r"images\[1\].* 177 .*images\[0\] gives 59.*grey=true"),
    ],
)
def test_errors_name_the_image(images, error, message):
    with pytest.raises(error, match=message):
        Descriptor("lbp").extract(images)


def test_bad_images_may_give_rows_of_nan_instead():
    images = ["absent.png", IMAGES[0], noise((9, 9, 3)), IMAGES[1], noise((2, 2))]
    with pytest.warns(UserWarning, match=r"^3 image.*absent\.png"):
        rows = Descriptor("lbp").extract(images, on_error="warn")
    assert_array_equal(rows[[1, 3]], EXPECTED[:2])
    assert (rows.shape, np.isnan(rows[::2]).all()) == ((5, 59), True)
    with pytest.raises(ValueError, match=r"absent\.png"):
        Descriptor("lbp").extract(images[:1], on_error="warn")


def test_subsets_stay_lazy_and_keep_their_names_and_masks(paths):
    masks = [disc(image.shape) for image in IMAGES]
    some = Images(paths, masks)[2:][np.array([3, 0])]
    assert (some.keys.tolist(), some.names) == ([5, 2], [str(paths[5]), str(paths[2])])
    paths[2].unlink()
    assert_array_equal(some[0].mask, ~masks[5])
    assert some.through(lambda key: np.full((2, 2), key))[1].sum() == 8


def test_work_that_writes_files_resumes_unless_they_are_gone(paths, tmp_path):
    paths[3].write_bytes(b"")
    done_now = []

    def work(job):
        done_now.append(job.image)
        np.save(f"{job.name}.npy", pixels := job.pixels())
        return [Row(np.array(pixels.shape))]

    for _ in range(2):
        done_now.clear()
        jobs, outputs = map(Job, paths[:5]), lambda job: [f"{job.name}.npy"]
        with Runner(1) as runner, runner.resuming(work, jobs, tmp_path / "out", "", outputs) as done:
            assert [rows[0].vector[0] for _, rows in done] == [30, 31, 32, 34]
        (tmp_path / "1.png.npy").unlink()
    assert done_now == [paths[1], paths[3]]


def test_other_errors_keep_their_type_and_gain_the_name(paths):
    with pytest.raises(ZeroDivisionError) as caught:
        Descriptor(lambda image: 1 // 0).extract(paths)
    assert str(paths[0]) in caught.value.__notes__[0]


def test_grey_and_colour_mix_as_grey():
    assert Descriptor("lbp", grey=True).extract([IMAGES[0], noise((9, 9, 3))]).shape == (2, 59)


def test_a_lazy_sequence_is_read_once_by_the_workers():
    texcore.set_num_threads(2)
    readers = []

    class Lazy(Sequence):
        def __len__(self):
            return len(IMAGES)

        def __getitem__(self, index):
            readers.append(threading.current_thread())
            return IMAGES[index]

    assert_array_equal(Descriptor(slow_lbp).extract(Lazy()), EXPECTED)
    assert len(readers) == len(IMAGES)
    assert readers[-1] is not threading.main_thread()


def test_masks(tmp_path):
    image, mask = texture((60, 70)), disc((60, 70))
    Image.fromarray(mask).save(tmp_path / "mask.png")
    rows = Descriptor("lbp").extract([image] * 3, masks=[mask, None, tmp_path / "mask.png"])
    assert_array_equal(rows, [lbp(image, mask=mask), lbp(image), lbp(image, mask=mask)])
    assert_array_equal(Descriptor("lbp").extract([image] * 2, masks=mask), rows[[0, 0]])
    assert_array_equal(Images([texture((60, 70, 3))], mask)[0].mask, np.dstack([~mask] * 3))
    with pytest.raises(ValueError, match="masks has 2 items for 1 images"):
        Descriptor("lbp").extract([image], masks=[mask, mask])


@pytest.mark.parametrize("dtype", [np.uint32, np.int64, float])
def test_a_label_image_gives_a_row_for_each_region(dtype):
    images, labels = [texture((60, 70)), noise((60, 70))], np.zeros((60, 70), dtype)
    labels[disc((60, 70))], labels[20:40, 20:40], labels[:8, :8] = 4_000_000_000, 7, 2
    expected = [lbp(image, mask=labels == label) for image in images for label in (2, 7, 4_000_000_000)]
    assert_array_equal(Descriptor("lbp").extract(images, regions=labels), expected)
    assert_array_equal(Descriptor("lbp").extract(images, regions=[labels * 0, labels]), expected[3:])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.eye(30, 40, dtype=int) * 5, r"images\[0\], region 5: mask= is too small"),
        (np.ones((9, 9), int), "image's shape"),
        (np.full((30, 40), 0.5), "whole numbers"),
        (np.full((30, 40), -1), "whole numbers"),
    ],
)
def test_wrong_label_images(labels, message):
    with pytest.raises(ValueError, match=message):
        Descriptor("lbp").extract(IMAGES[:1], regions=labels)


def test_processes_are_sent_paths_that_work_from_any_folder(paths, monkeypatch):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        monkeypatch.chdir(paths[0].parent)
        assert_array_equal(Descriptor("lbp").extract([path.name for path in paths], executor=pool), EXPECTED)
        with pytest.raises(ValueError, match=r"absent\.png"):
            Descriptor("lbp").extract(["absent.png"], executor=pool)


def test_a_chunk_that_the_executor_loses_is_sent_again():
    class Lossy(ThreadPoolExecutor):
        calls = 0

        def submit(self, task):
            self.calls += 1
            return super().submit(int, "lost") if self.calls == 3 else super().submit(task)

    with Lossy(2) as pool:
        assert_array_equal(Descriptor("lbp").extract(IMAGES, executor=pool), EXPECTED)


def test_ctrl_c_stops_the_workers():
    texcore.set_num_threads(2)
    calls = []

    def counted(image):
        calls.append(image)
        return slow_lbp(image)

    def interrupt(count):
        if len(calls) > 10:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Descriptor(counted).extract(IMAGES * 500, progress=interrupt)
    stopped_at = len(calls)
    for thread in threading.enumerate():
        if thread.name.startswith("texcore"):
            thread.join()
    assert len(calls) <= stopped_at + 2  # each thread may have begun one more
