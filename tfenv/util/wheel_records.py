"""This module spells hashes and rows as the RECORD file of a wheel does."""

import base64
import csv
import hashlib
import io


def encode_record_digest(digest: bytes) -> str:
    """Return what follows `sha256=` in a RECORD's row."""
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def with_new_content(record: str, path: str, content: bytes) -> str:
    """Return the text of a RECORD in which one file has the hash and size of this content."""
    digest = encode_record_digest(hashlib.sha256(content).digest())
    new_row = [path, f"sha256={digest}", str(len(content))]
    rows = [new_row if row[:1] == [path] else row for row in csv.reader(io.StringIO(record))]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()
