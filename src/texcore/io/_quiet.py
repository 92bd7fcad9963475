"""Keeping the decoders' remarks on harmless oddities, such as an old colour profile, off the terminal."""

import logging
import threading


class _DecoderLogs(threading.local):
    """A logging filter that drops records only from a thread that is inside its `with` block."""

    muted = False

    def filter(self, record: logging.LogRecord) -> bool:
        return not self.muted

    def __enter__(self) -> None:
        self.muted = True

    def __exit__(self, *_: object) -> None:
        self.muted = False


decoder_logs = _DecoderLogs()
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addFilter(decoder_logs)
