"""As much of QMD 2.8.3 as a night uses, with its output and its refusals. It indexes when it is asked."""

import json
import sys
from pathlib import Path

CONFIG = Path.home() / ".config/qmd/index.yml"  # JSON is YAML, and is quicker to load
collections = json.loads(CONFIG.read_text())["collections"] if CONFIG.exists() else {}


def search(options, query):
    names = [each.removeprefix("--collection=") for each in options if each.startswith("--collection=")]
    wanted = [word for word in query.lower().split() if not word.startswith("-")]
    for name in names or [name for name, each in collections.items() if each.get("includeByDefault", True)]:
        if name not in collections:
            sys.exit(f"Collection not found: {name}")
        folder, masks = Path(collections[name]["path"]), collections[name]["pattern"].split(",")
        for file in sorted(file for mask in masks for file in folder.glob(mask)):
            text = file.read_text()
            if wanted and all(word in text.lower() for word in wanted):
                yield {
                    "docid": "#91f6a1",
                    "score": 0,
                    "file": f"qmd://{name}/{file.relative_to(folder)}",
                    "line": 2,
                    "title": text.partition("\n")[0].lstrip("# "),
                    "snippet": f"@@ -1,3 @@ (0 before, 0 after)\n{text}",
                }


match sys.argv[1:]:
    case ["search", "--json", "-n", most, *options, "--", query]:
        print(json.dumps(list(search(options, query))[: int(most)], indent=2))
        sys.exit()
    case ["collection", "add", path, "--name", name, "--mask", mask]:
        if name in collections:
            sys.exit(f"Collection '{name}' already exists.")
        collections[name] = {"path": path, "pattern": mask}
    case ["collection", "remove", name]:
        del collections[name]
    case ["collection", "exclude", name]:
        collections[name]["includeByDefault"] = False
    case _:
        sys.exit("Unknown command")
CONFIG.parent.mkdir(parents=True, exist_ok=True)
CONFIG.write_text(json.dumps({"collections": collections}))
