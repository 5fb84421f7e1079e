"""Where the notes are: QMD's collections, and the charter's knowledge folders."""

import os
from pathlib import Path

import msgspec
import yaml

from pm.book.schema import Charter
from pm.errors import CannotDo
from pm.places import config_path
from pm.text import one_line
from pm.workspace import Workspace

RECORDS = "DECISIONS.md,nights/**/*.md"  # from `pm/`. Not the charter, which may hold a secret address


class Collection(msgspec.Struct, frozen=True, rename="camel"):
    path: str
    pattern: str = ""
    include_by_default: bool = True

    @property
    def folder(self) -> Path:
        return _real(self.path)

    def is_records_of(self, workspace: Workspace) -> bool:
        return self.pattern == RECORDS and self.folder == workspace.decisions.parent.resolve()


Collections = dict[str, Collection]


def read_collections() -> Collections:
    """From QMD's own file, since no command of its lists them as data."""
    file = Path(config_path("qmd/index.yml"))
    try:
        config = yaml.load(file.read_bytes(), yaml.BaseLoader)  # as text, since a name may be `2024` or `no`
        listed = msgspec.convert(config or {}, dict[str, object]).get("collections")
        return msgspec.convert(listed or {}, Collections, strict=False)
    except FileNotFoundError:
        return {}
    except (OSError, yaml.YAMLError, msgspec.ValidationError) as error:
        raise CannotDo(f"QMD's {file} cannot be read: {one_line(str(error))}.", "Mend it.") from None


def knowledge_folders(workspace: Workspace, charter: Charter) -> list[Path]:
    return [_real(name, workspace.root) for name in charter.knowledge_folders]


def _real(name: str, start: Path = Path("/")) -> Path:
    return Path(os.path.realpath(start / os.path.expanduser(name)))  # noqa: PTH111 (no error on `~unknown`)
