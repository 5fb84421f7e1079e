"""The certificates that runner, scheduler and workers show each other. There is no way round TLS."""

import os
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pm.errors import CannotDo, NightError
from pm.places import config_path

_LIFE = timedelta(days=5 * 365)
_FILES = ("ca.pem", "cert.pem", "key.pem")


def folder() -> Path:
    """The fence hides it."""
    return Path(config_path("night/workers"))


def require_the_extra() -> None:
    if not (find_spec("distributed") and find_spec("cryptography")):
        raise CannotDo("Workers need Dask, which is not installed.", "Run `./install.sh --workers`.")


def security(address: str) -> Any:
    """Dask's settings for either end of a connection to `address`."""
    require_the_extra()
    if not address.startswith("tls://"):
        raise NightError(f"Workers speak only TLS, and {address} does not.", "Write it as `tls://HOST:8786`.")
    ca, cert, key = files = [str(folder() / name) for name in _FILES]
    if not all(map(os.path.isfile, files)):
        fix = "Make them once with `night worker certs`, and copy that folder to every machine."
        raise CannotDo(f"There are no certificates in {folder()}.", fix)
    from distributed import Security

    roles = ("client", "scheduler", "worker")
    own = {f"tls_{role}_{part}": file for role in roles for part, file in (("cert", cert), ("key", key))}
    return Security(require_encryption=True, tls_ca_file=ca, **own)


def make(*, replace: bool) -> Path:
    """One authority and one certificate under it. The authority's key is not kept, so it signs no other."""
    require_the_extra()
    if not replace and any((folder() / name).exists() for name in _FILES):
        raise CannotDo(f"{folder()} has certificates already.", "`--replace` shuts out all who have those.")
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    authority, member = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    issuer = x509.Name.from_rfc4514_string("CN=Night Orders")
    now, pem = datetime.now(UTC), serialization.Encoding.PEM

    def signed(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> bytes:
        is_ca = key is authority
        use = x509.KeyUsage(True, False, False, False, False, is_ca, False, False, False)  # to sign
        return (
            x509.CertificateBuilder(issuer, name, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _LIFE)
            .add_extension(x509.BasicConstraints(is_ca, None), critical=True)
            .add_extension(use, critical=True)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(
                x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.public_key()), critical=False
            )
            .sign(authority, hashes.SHA256())
            .public_bytes(pem)
        )

    secret = member.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    texts = (signed(issuer, authority), signed(x509.Name.from_rfc4514_string("CN=member"), member), secret)
    folder().mkdir(parents=True, exist_ok=True)
    folder().chmod(0o700)
    for name, text in zip(_FILES, texts, strict=True):
        (folder() / name).touch(0o600)
        (folder() / name).write_bytes(text)
    return folder()
