"""Which of Claude Code's variables and settings are a login that is billed by use, and not a plan's."""

import re
from collections.abc import Mapping

from ops.agents.claude import settings
from ops.agents.claude.cli import KEYS
from ops.agents.environment import is_a_credential
from ops.agents.run_folder import Json

# Each makes the CLI pass over a plan's login.
PROVIDERS = tuple(
    f"CLAUDE_CODE_USE_{name}"
    for name in (
        "BEDROCK",
        "MANTLE",
        "VERTEX",
        "FOUNDRY",
        "ANTHROPIC_AWS",
        "ANTHROPIC_GOOGLE_CLOUD",
        "GATEWAY",
    )
)
OTHER_KEYS = ("ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR")
HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
FILES = ("CLAUDE_CODE_CLIENT_KEY", "ANTHROPIC_IDENTITY_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE")
# Settings that name a command which prints a login, each with the variable in which a run carries it.
HELPERS = {"apiKeyHelper": "NIGHT_KEY_HELPER", "awsCredentialExport": "NIGHT_AWS_HELPER"}

# A login, the place where it is used, and the models' names in that place.
_PART_OF_A_LOGIN = re.compile(
    rf"""{"|".join((*KEYS, *OTHER_KEYS, *PROVIDERS, HEADERS))}
    |ANTHROPIC_(BASE_URL|DEFAULT_[A-Z]+_MODEL|(BEDROCK|VERTEX|FOUNDRY|AWS|GOOGLE_CLOUD|IDENTITY)_\w+)
    |ANTHROPIC_(ORGANIZATION|SERVICE_ACCOUNT|WORKSPACE)_ID
    |CLAUDE_CODE_(SKIP_\w+_AUTH|API_KEY_HELPER_TTL_MS|CLIENT_(CERT|KEY|KEY_PASSPHRASE))
    |(AWS|AZURE|CLOUDSDK|VERTEX_REGION)_\w+|CLOUD_ML_REGION|GCLOUD_PROJECT
    |GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_PROJECT)""",
    re.VERBOSE,
)


def login_in(written: Json) -> dict[str, str]:
    """The login that some settings hold, as variables, and nothing else of them."""
    env = {
        name: value for name, value in settings.variables(written).items() if _PART_OF_A_LOGIN.fullmatch(name)
    }
    return env | {name: str(written[key]) for key, name in HELPERS.items() if written.get(key)}


def billed_by(env: Mapping[str, str]) -> str | None:
    """The name of what would have these variables billed by use, if anything would."""
    headers = (line.partition(":")[0] for line in env.get(HEADERS, "").splitlines())
    found = [
        *(name for name in PROVIDERS if env.get(name, "").strip().lower() in ("1", "true", "yes", "on")),
        *(name for name in (*KEYS, *OTHER_KEYS) if env.get(name)),
        *(["apiKeyHelper"] if env.get(HELPERS["apiKeyHelper"]) else []),
        *([HEADERS] if any(map(is_a_credential, headers)) else []),
    ]
    return next(iter(found), None)
