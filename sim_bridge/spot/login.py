"""The virtual robot's identity, made anew for every run."""

import datetime
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from modesuite_ros.site import LOGIN_VARIABLES

# The SDK checks the name of the service, not the address.
NAME = '*.spot.robot'


class Login:
    """One user, a TLS key that stays in memory, and its certificate, which is written to a file."""

    def __init__(self, certificate: Path, environment: dict[str, str]) -> None:
        self.certificate, self.environment = certificate, environment
        self.username, self.password = (environment[name] for name in LOGIN_VARIABLES)
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, NAME)])
        today = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=name,
            subject_name=name,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=today - datetime.timedelta(days=1),
            not_valid_after=today + datetime.timedelta(days=365),
        ).add_extension(x509.SubjectAlternativeName([x509.DNSName(NAME)]), critical=False)
        pem = serialization.Encoding.PEM
        certificate.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
        self.key = key.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
