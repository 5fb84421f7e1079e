"""A policy as a Seatbelt profile: the runner's own sandbox on macOS. The last rule that matches decides."""

from pathlib import Path

from fence.policy import Policy

_BASE = Path(__file__).with_name("seatbelt.sb")
_RULES = {
    "hidden": "(deny file-read* file-write* {inside})",
    "read": "(allow file-read* {inside})\n(deny file-write* {inside})",
    "write": """(allow file-read* file-write* {inside})
(deny file-write-unlink {itself})
(allow network-bind (local unix-socket {inside}))
(allow network-outbound (remote unix-socket {inside}))""",
}
# pip, Go and curl verify certificates through it. It can fetch URLs, so a job without hosts does not get it.
_CERTIFICATES = '(allow mach-lookup (global-name "com.apple.trustd.agent"))'
_OPEN_NETWORK = """(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd"))"""


def arguments(policy: Policy) -> list[str]:
    """What goes between `sandbox-exec` and the command. Paths travel as parameters, so none is parsed."""
    rules = [_BASE.read_text(encoding="utf-8")]
    paths: dict[Path, str] = {}

    def param(path: Path) -> str:
        return f'(param "{paths.setdefault(path, f"P{len(paths)}")}")'

    layers = policy.layers(hide_sockets=False)  # connecting to a socket is a right of its own here
    for path, access in layers.items():
        rules.append(
            _RULES[access].format(inside=f"(subpath {param(path)})", itself=f"(literal {param(path)})")
        )
    # Resolving a path looks at every folder on the way to it, the hidden ones too.
    on_the_way = {parent for path, access in layers.items() if access != "hidden" for parent in path.parents}
    rules += [f"(allow file-read-metadata (literal {param(path)}))" for path in sorted(on_the_way)]
    if policy.open_network or policy.hosts:
        rules.append(_CERTIFICATES)
    if policy.open_network:
        rules.append(_OPEN_NETWORK)
    return ["-p", "\n".join(rules), *(f"-D{name}={path}" for path, name in paths.items()), "--"]
