"""Large downloads, users' JSON files, and safe writing. This part imports no torch."""

from debiaskit.harness._archives import RemoteZip, announce, fetch_zip
from debiaskit.harness._download import writable_place
from debiaskit.harness._files import (
    check_replaceable,
    read_json,
    replacing,
    write_json,
    write_list,
    write_output,
)
from debiaskit.harness._generated import generated_folder
from debiaskit.harness._sources import Source, as_text, find_source, open_source, read_user_json
from debiaskit.harness._space import gigabytes, require_space

__all__ = [
    "RemoteZip",
    "Source",
    "announce",
    "as_text",
    "check_replaceable",
    "fetch_zip",
    "find_source",
    "generated_folder",
    "gigabytes",
    "open_source",
    "read_json",
    "read_user_json",
    "replacing",
    "require_space",
    "writable_place",
    "write_json",
    "write_list",
    "write_output",
]
