"""The databases that can be had by name."""

import os
import re
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Archive:
    """Where a database is published, and its checksum where one is known."""

    site: str
    file: str
    checksum: str | None


_RETRY_SECONDS = (0.5, 1.5, 4)
_KTH = "https://www.csc.kth.se/cvap/databases/kth-tips"

DATABASES = {
    "kth-tips": Archive(_KTH, "kth_tips_grey_200x200.tar", "md5:3aab2bffd539865b237cb3a63dffb14a"),
    "kth-tips-colour": Archive(_KTH, "kth_tips_col_200x200.tar", "md5:4f92fe540feb4f3c66938291e4516f6c"),
    "kth-tips2-a": Archive(_KTH, "kth-tips2-a_col_200x200.tar", "md5:911eb17220748fa36e6524aea71db7d7"),
    "kth-tips2-b": Archive(_KTH, "kth-tips2-b_col_200x200.tar", "md5:00470a104a57f5a5be22cc8a0f234c4e"),
    "curet": Archive("https://www.robots.ox.ac.uk/~vgg/research/texclass/data", "curetcol.zip", None),
}


def _bare(name: str) -> str:
    return re.sub(r"[-_ ]|gr[ae]y$", "", name.lower()).replace("color", "colour")


def database_name(text: str) -> str | None:
    """The key of `DATABASES` that this spells, in any letter case and with any of `-`, `_` or neither."""
    return next((name for name in DATABASES if _bare(name) == _bare(text)), None)


def fetch(name: str) -> Path:
    """Download, check and unpack a known database, unless that is already done.

    A busy server or a broken transfer gets three more tries. `TEXCORE_CACHE` names the folder that keeps the
    database, in place of the user's cache folder. `TEXCORE_MIRROR` gives an address that serves the same
    archives, in place of their publishers'.

    Parameters
    ----------
    name : str
        A key of `DATABASES`, in any letter case.

    Returns
    -------
    pathlib.Path
        The database's folder.

    Examples
    --------
    >>> "kth-tips" in DATABASES
    True
    >>> folder = fetch("kth-tips")  # doctest: +SKIP
    """
    import pooch

    key = database_name(name)
    if key is None:
        raise ValueError(f"name={name!r} is not a known database; use {', '.join(DATABASES)}")
    archive = DATABASES[key]
    cache = Path(os.environ.get("TEXCORE_CACHE") or pooch.os_cache("texcore")).expanduser()
    folder = cache / key
    if folder.is_dir():
        return folder
    url = f"{(os.environ.get('TEXCORE_MIRROR') or archive.site).rstrip('/')}/{archive.file}"
    unpack = pooch.Unzip if archive.file.endswith(".zip") else pooch.Untar
    cache.mkdir(parents=True, exist_ok=True)
    for pause in (*_RETRY_SECONDS, None):
        # The folder gets its name only when it is whole, so an interrupted run leaves nothing to be trusted.
        with tempfile.TemporaryDirectory(dir=cache, prefix=".") as draft:
            try:
                pooch.retrieve(url, archive.checksum, archive.file, draft, unpack(extract_dir=key))
            except Exception as error:  # the network, the checksum and each archive have their own types
                if pause is None or _is_lasting(error):
                    raise OSError(
                        f"cannot fetch {key} from {url}: {error}; "
                        "unpack the archive yourself and give its folder"
                    ) from error
                time.sleep(pause)
                continue
            if not folder.is_dir():
                Path(draft, key).rename(folder)
            break
    return folder


def _is_lasting(error: Exception) -> bool:
    """Whether the request is wrong or the disk is at fault. pooch's own retries miss a cut, unsummed zip."""
    status = getattr(getattr(error, "response", None), "status_code", 0)
    return (400 <= status < 500 and status not in (408, 429)) or isinstance(
        getattr(error, "errno", None), int
    )
