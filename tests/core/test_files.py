import pytest

from texcore._storage.archive import MODEL, is_model, read_model, reading, write_archive, write_model
from texcore._storage.files import atomic_write


def test_a_failed_write_keeps_the_old_file_and_leaves_no_draft(tmp_path):
    path = tmp_path / "result"
    with atomic_write(path) as stream:
        stream.write(b"old")
    with pytest.raises(TypeError), atomic_write(path) as stream:
        stream.writelines([b"new", None])
    assert [(file.name, file.read_bytes()) for file in tmp_path.iterdir()] == [("result", b"old")]


@pytest.mark.parametrize(
    ("name", "message"), [(".", "not a regular file"), ("absent/result", "does not exist")]
)
def test_impossible_targets(tmp_path, name, message):
    with pytest.raises(ValueError, match=message), atomic_write(tmp_path / name):
        pass


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError, match=r"No space.*result'$"), atomic_write(tmp_path / "result"):
        raise OSError(28, "No space left on device")


def test_a_model_of_another_task_is_named_as_such(tmp_path):
    old, new = tmp_path / "old.npz", tmp_path / "new.npz"
    write_archive(old, MODEL, 1, {}, {})
    write_model(new, "inspector", {"limit": 2}, {"file": [1.5]})
    header, arrays = read_model(new, "inspector")
    assert (header["version"], header["limit"], arrays["file"].tolist()) == (2, 2, [1.5])
    assert (is_model(old, "recognizer"), is_model(new, "recognizer")) == (True, False)
    with pytest.raises(ValueError, match=r"old\.npz.*Recognizer\.load"), reading(old, MODEL):
        read_model(old, "segmenter")
