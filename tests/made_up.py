"""Made-up secrets, put together as the tests run, so that no scanner flags the repository."""

from base64 import b64encode
from hashlib import sha512


def noise(seed, size=36):
    return ("7q" + b64encode(sha512(seed.encode()).digest(), b"Zz").decode())[:size]


def private_key(seed, lines=4):
    label = "RSA PRIVATE " + "KEY-----"
    body = (noise(f"{seed}{line}", 64) for line in range(lines))
    return "\n".join([f"-----BEGIN {label}", *body, f"-----END {label}"])


def printed(seed):
    """Each line that a program might print, by the part of it that must go no further."""
    forms = [
        "AWS_SECRET_" + "ACCESS_KEY={}",
        "gh" + "p_{}",
        "postgres://u:{}" + "@db/app",
        "client_secret: {}",
        "sk_" + "live_{}",
        "xox" + "b-{}",
        '{{"refresh_token": "{}"}}',
        "Authorization: Bearer {}",
        "gl" + "pat-{}",
    ]
    lines = {noise(seed + form): form.format(noise(seed + form)) for form in forms}
    login = b64encode(f"ann:{noise(seed, 12)}".encode()).decode()
    return lines | {login: f"Basic {login}", noise(f"{seed}2", 64): private_key(seed)}
