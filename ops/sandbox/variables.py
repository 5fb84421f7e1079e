"""The environment inside the fence: an allowlist of the person's, with every cache made the job's own."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from fence.policy import MACOS
from ops.sandbox import macos
from pm.errors import NightError

_KEPT = re.compile(
    r"""HOME|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ|XDG_(CONFIG|DATA)_HOME
    |(SSL_CERT|NIX_SSL_CERT)_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|NODE_EXTRA_CA_CERTS|PIP_CERT|GIT_SSL_CAINFO
    |UV_(NATIVE_TLS|SYSTEM_CERTS|PYTHON_INSTALL_DIR)|(PYENV|RBENV|NODENV)_(ROOT|VERSION)|(NVM|ASDF|SDKMAN)_DIR
    |(ASDF|MISE)_DATA_DIR|(VOLTA|RUSTUP|JAVA|ANDROID)_HOME|RUSTUP_TOOLCHAIN|GOROOT|DOTNET_ROOT|DEVELOPER_DIR
    |SDKROOT|PKG_CONFIG_PATH|CC|CXX""",
    re.VERBOSE,
)
_PROXIES = re.compile(r"(HTTPS?|ALL|NO)_PROXY", re.IGNORECASE)
_MIRRORS = re.compile(
    r"PIP_(EXTRA_)?INDEX_URL|UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL)|NPM_CONFIG_REGISTRY|GOPROXY",
    re.IGNORECASE,
)
_REGISTRIES = re.compile(
    r"""(PIP|P?NPM_CONFIG|YARN|COREPACK|POETRY|CARGO_REGISTRY|CARGO_REGISTRIES|BUNDLE)_.+
    |UV_(INDEX_\w+|CONFIG_FILE|KEYRING_PROVIDER|FIND_LINKS|INSECURE_HOST|HTTP_TIMEOUT|OFFLINE)
    |NPM_TOKEN|NODE_AUTH_TOKEN|NETRC|GO(PRIVATE|NOPROXY|NOSUMDB|SUMDB|FLAGS)""",
    re.VERBOSE | re.IGNORECASE,
)
_AGENTS_OWN = ("ANTHROPIC_", "CLAUDE_", "CODEX_")  # these would change who pays, or where the model is
_CACHES = {
    "XDG_CACHE_HOME": "xdg",
    "XDG_STATE_HOME": "state",
    "UV_CACHE_DIR": "uv",
    "PIP_CACHE_DIR": "pip",
    "POETRY_CACHE_DIR": "poetry",
    "PDM_CACHE_DIR": "pdm",
    "PDM_LOG_DIR": "pdm-log",
    "PIXI_CACHE_DIR": "pixi",
    "HATCH_DATA_DIR": "hatch",
    "VIRTUALENV_OVERRIDE_APP_DATA": "virtualenv",
    "MPLCONFIGDIR": "matplotlib",
    "IPYTHONDIR": "ipython",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "COREPACK_HOME": "corepack",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
}
_QUIET = {
    "UV_LINK_MODE": "copy",  # the cache is another mount
    "npm_config_update_notifier": "false",  # it would show as a blocked connection in a run that passed
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PDM_CHECK_UPDATE": "false",
    "POETRY_VIRTUALENVS_IN_PROJECT": "true",  # where the agent's PATH finds it
    "YARN_ENABLE_TELEMETRY": "0",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "GOFLAGS": "-modcacherw",  # so that the cache can be removed
}

# For a setup with no network: use the cache, and give up at once instead of retrying for minutes.
OFFLINE = {
    "UV_OFFLINE": "1",
    "UV_VENV_CLEAR": "1",  # or `uv venv` refuses to run over the base's result
    "PIP_RETRIES": "0",
    "PIP_COMPILE": "0",  # a third of pip's time, for a copy that imports a few of the files once
    "npm_config_offline": "true",
    "YARN_ENABLE_NETWORK": "0",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}


def of_the_person(*, credentials: bool, proxies: bool) -> dict[str, str]:
    """Without `credentials`, a proxy or a mirror keeps its address and loses its password."""
    kept = {"LANG": "C.UTF-8", "HOME": str(Path.home())}
    for name, value in os.environ.items():
        address = _MIRRORS.fullmatch(name) or (proxies and _PROXIES.fullmatch(name))
        if _KEPT.fullmatch(name) or (credentials and (address or _REGISTRIES.fullmatch(name))):
            kept[name] = value
        elif address:
            kept[name] = re.sub(r"(^|(?<=://))[^/\s]*@", "", value)
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):  # Yarn 2 and later read only their own
        if proxy := kept.get(name.lower()) or kept.get(name):
            kept.setdefault(f"YARN_{name}", proxy)
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if folder.startswith("/"))
    return kept | {"PATH": macos.search_path(path) if MACOS else path}


def of_the_job(cache: Path, temp: Path) -> dict[str, str]:
    own = {name: str(cache / folder) for name, folder in _CACHES.items()} | _QUIET | {"TMPDIR": str(temp)}
    return own | (macos.variables(cache, temp) if MACOS else {})


def from_the_charter(written: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    """`written`, with each `$NAME` that is `known` filled in."""
    filled = {
        name: re.sub(r"\$(\w+)|\$\{(\w+)\}", lambda use: known.get(use[1] or use[2], use[0]), value)
        for name, value in written.items()
        if not name.startswith(_AGENTS_OWN)
    }
    if not all(folder.startswith("/") for folder in filled.get("PATH", "/").split(os.pathsep)):
        raise NightError(
            "The charter's PATH names a relative folder, where an agent could plant programs for its CLI.",
            "Use absolute folders there, and name the copy's own programs by path, as in `.venv/bin/pytest`.",
        )
    return filled
