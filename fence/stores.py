"""Where people keep secrets, as paths from the home folder. No job reads any of them."""


def _on_a_mac(*names: str) -> list[str]:
    return [f"Library/Application Support/{name}" for name in names]


_REGISTRIES = """
    .npmrc .yarnrc .yarnrc.yml .bunfig.toml .config/pnpm/rc .config/pnpm/auth.ini Library/Preferences/pnpm
    .netrc .pypirc .pip .config/pip .config/uv/uv.toml .local/share/uv/credentials .config/pypoetry/auth.toml
    .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials .bundle/config
    .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .nuget/NuGet/NuGet.Config
    .composer/auth.json .config/composer/auth.json .hex/hex.config .condarc
    .config/NuGet/NuGet.Config Library/Preferences/pypoetry/auth.toml
"""
# Setup alone may read these, and only on the person's own commit.
REGISTRIES = [*_REGISTRIES.split(), *_on_a_mac("pip", "pypoetry/auth.toml", "uv/credentials")]

_KEYS = """
    .ssh .gnupg .password-store .config/sops .config/age .config/op .1password .vault-token .pki
    .git-credentials .config/git/credentials .git-credential-cache .cache/git/credential .config/gh
    .config/hub .config/glab-cli .pgpass .my.cnf .mylogin.cnf .Xauthority /etc/shadow
    .local/share/keyrings .local/share/kwalletd .local/share/python_keyring
    .config/night/workers .op Library/Keychains /Library/Keychains
"""
_CLOUDS = """
    .aws .azure .config/gcloud .boto .s3cfg .oci .kube .docker .config/containers/auth.json .config/helm
    .terraform.d .terraformrc .pulumi/credentials.json .config/doctl .fly/config.yml .config/rclone
    .config/netlify .config/.wrangler .local/share/com.vercel.cli .databrickscfg .cache/huggingface/token
    .wrangler Library/Preferences/.wrangler Library/Preferences/netlify Library/Preferences/helm
"""
_BROWSERS = """
    .mozilla .thunderbird .config/mozilla .config/google-chrome .config/chromium .config/BraveSoftware
    .config/microsoft-edge .config/vivaldi .config/opera snap/firefox snap/chromium .var/app
    Library/Safari Library/Cookies Library/Mail Library/Messages Library/Thunderbird
    Library/HTTPStorages Library/Containers/com.apple.Safari
"""
# Settings may hold a key. The person's are named apart, since they are often a link into a dotfiles folder.
_AGENTS = """
    .claude .claude.json .claude.json.backup .codex .gemini .config/anthropic .config/github-copilot
    .claude/settings.json .codex/config.toml
"""
_MANAGED = [
    "/etc/claude-code/managed-settings.json",
    "/etc/claude-code/managed-settings.d",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.d",
    "/etc/codex/config.toml",
    "/etc/codex/managed_config.toml",
]
_HISTORIES = """
    .bash_history .zsh_history .zsh_sessions .local/share/fish/fish_history .python_history .psql_history
    .mysql_history .node_repl_history .bash_sessions
"""
_NOTES = ".cache/qmd .config/qmd"  # QMD's index has the whole text of every client's notes

SECRETS = [
    *f"{_KEYS} {_CLOUDS} {_BROWSERS} {_AGENTS} {_HISTORIES} {_NOTES}".split(),
    *_MANAGED,
    *_on_a_mac("sops", "glab-cli", "doctl", "com.vercel.cli", "1Password", "Claude"),
    *_on_a_mac("Google/Chrome", "Google/Chrome Beta", "Google/Chrome Canary", "Chromium", "BraveSoftware"),
    *_on_a_mac("Firefox", "Microsoft Edge", "Arc", "Vivaldi", "com.operasoftware.Opera"),
    "Library/Group Containers/2BUA8C4S2C.com.1password",
]

# Variables that move a store somewhere else.
MOVED_SECRETS = """
    CLAUDE_CONFIG_DIR CODEX_HOME GNUPGHOME PASSWORD_STORE_DIR GH_CONFIG_DIR KUBECONFIG DOCKER_CONFIG
    AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AZURE_CONFIG_DIR CLOUDSDK_CONFIG
    GOOGLE_APPLICATION_CREDENTIALS PGPASSFILE SOPS_AGE_KEY_FILE GLAB_CONFIG_DIR ANTHROPIC_CONFIG_DIR
""".split()  # noqa: SIM905
MOVED_REGISTRIES = [
    "NPM_CONFIG_USERCONFIG",
    "npm_config_userconfig",
    "PIP_CONFIG_FILE",
    "UV_CONFIG_FILE",
    "NETRC",
]
MOVED_FOLDERS = {
    "XDG_CONFIG_HOME": ".config/",
    "XDG_CACHE_HOME": ".cache/",
    "XDG_DATA_HOME": ".local/share/",
    "CARGO_HOME": ".cargo/",
}
