"""The four published files."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from debiaskit.harness import RemoteFile, fetch
from debiaskit.harness.files import Source, find_source, open_source

_SQUAD = "https://rajpurkar.github.io/SQuAD-explorer/dataset/{}-v1.1.json"
_CODALAB = "https://worksheets.codalab.org/rest/bundles/{}/contents/blob/"


class Release(NamedTuple):
    subfolder: str
    name: str
    url: str
    sha256: str

    def locate(self, data: Path) -> Source:
        """The user's copy under `data`, or else a verified download."""
        remote = RemoteFile(self.name, f"sha256:{self.sha256}", [self.url])
        found = find_source(data, self.subfolder, self.name)
        return found or Source(fetch(remote, data, self.subfolder))

    def is_official(self, source: Source) -> bool:
        with open_source(source) as file:
            return hashlib.sha256(file.read()).hexdigest() == self.sha256


TRAIN = Release(
    "squad",
    "train-v1.1.json",
    _SQUAD.format("train"),
    "3527663986b8295af4f7fcdff1ba1ff3f72d07d61a20f487cb238a6ef92fd955",
)
DEV = Release(
    "squad",
    "dev-v1.1.json",
    _SQUAD.format("dev"),
    "95aa6a52d5d6a735563366753ca50492a658031da74f301ac5238b03966972c9",
)
ADD_SENT = Release(
    "adversarial_squad",
    "sample1k-HCVerifyAll.json",
    _CODALAB.format("0xb765680b60c64d088f5daccac08b3905"),
    "40e3602aa5195cdacd03904a9c301ceb17ccf730cc32bd3ab998b66b4401e660",
)
ADD_ONE_SENT = Release(
    "adversarial_squad",
    "sample1k-HCVerifySample.json",
    _CODALAB.format("0x3ac9349d16ba4e7bb9b5920e3b1af393"),
    "50420ac8d8b7547cd3715347c9a276802bc9466328ba0814adce4c20495e2889",
)
