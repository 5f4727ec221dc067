"""The repository's address, which is one setting in `_config.yml`, and what follows from it."""

import re
from dataclasses import dataclass
from pathlib import Path

import yaml

from book.pipeline import BookError

CONFIG = Path("_config.yml")


@dataclass(frozen=True)
class Address:
    owner: str
    name: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.owner}/{self.name}"

    @property
    def site(self) -> str:
        host = f"{self.owner}.github.io".lower()
        return f"https://{host}" if self.name.lower() == host else f"https://{host}/{self.name}"

    def colab(self, notebook: Path) -> str:
        place = f"{self.owner}/{self.name}/blob/main/{notebook.as_posix()}"
        return f"https://colab.research.google.com/github/{place}"


def read_config() -> dict:
    return yaml.safe_load(CONFIG.read_text(encoding="utf-8"))


def read_address() -> Address | None:
    url = read_config().get("repository", {}).get("url")
    if not url:
        return None
    match = re.fullmatch(r"https://github\.com/([A-Za-z0-9-]+)/([\w.-]+?)(?:\.git)?/?", str(url))
    if not match:
        raise BookError(
            f"the repository's url in {CONFIG} must read https://github.com/OWNER/NAME, which "
            f"Colab and Pages need, or be empty; it is {url!r}"
        )
    return Address(*match.groups())
