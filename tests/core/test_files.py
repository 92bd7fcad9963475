import pytest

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
