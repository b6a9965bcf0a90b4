"""A company's own CA, and a server's certificate that it has signed.

Like the CA that `openssl req -x509` makes, it has no key usage, which Python 3.13 demands by default.
"""

import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.needs import IS_WINE

PEM = serialization.Encoding.PEM


def make_certificates(folder, host=None):
    """The paths of the CA's certificate, the server's, and the server's key."""
    if IS_WINE and sys.getwindowsversion().major >= 10:
        pytest.skip("Wine takes a CA file from libcurl only as Windows 7: see tests/wine.py")
    ca_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))

    def signed(name, its_key, *extensions):
        now, (subject, issuer) = datetime.now(UTC), (x509.Name.from_rfc4514_string(f"CN={n}") for n in (name, "CA"))
        day = timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer, subject, its_key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(ca_key, hashes.SHA256()).public_bytes(PEM)

    ca = signed(
        "CA",
        ca_key,
        x509.BasicConstraints(ca=True, path_length=None),
        x509.SubjectKeyIdentifier.from_public_key(ca_key.public_key()),
    )
    cert = signed(
        "tray",
        key,
        x509.SubjectAlternativeName([x509.DNSName(host) if host else x509.IPAddress(ip_address("127.0.0.1"))]),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(ca_key.public_key()),
    )
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    files = {"ca.pem": ca, "tray.pem": cert, "tray.key": private}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return [str(folder / name) for name in files]
