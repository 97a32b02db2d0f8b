"""The folders that TensorBoard was pointed at."""

import os
import re

_URI = re.compile(r"[a-zA-Z][0-9a-zA-Z.]*://")


def roots(logdir: str | None, logdir_spec: str | None) -> dict[str, str | None]:
    """Maps each folder to the prefix of its runs' names, by TensorBoard's rules."""
    if logdir:
        return {logdir: None}
    found: dict[str, str | None] = {}
    for entry in filter(None, (logdir_spec or "").split(",")):
        name, colon, path = entry.partition(":")
        if colon and not (_URI.match(entry) or entry[0] == "/" or os.path.splitdrive(entry)[0]):
            found[path] = name
        else:
            found[entry] = None
    return found


def absolute(folder: str) -> str:
    """A folder's name as it holds for a script in any other directory."""
    return folder if _URI.match(folder) else os.path.abspath(os.path.expanduser(folder))
