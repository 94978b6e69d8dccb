"""Made-up keys. They are put together here, so that no scanner takes them for real."""

import random
import string


def drawn(seed, length=32, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def hex_key(seed):
    """A key with no form of its own. A process remembers those it was given, so vary the seed."""
    return drawn(seed, 32, "0123456789abcdef")


PROVIDERS = [
    prefix + drawn(prefix, length)
    for prefix, length in {
        "sk" + "-": 48,
        "sk" + "-proj-": 156,
        "sk" + "-ant-api03-": 95,
        "sk" + "-or-v1-": 64,
        "hf" + "_": 34,
        "gh" + "p_": 36,
        "github" + "_pat_": 82,
        "gs" + "k_": 52,
        "xai" + "-": 80,
        "AI" + "za": 35,
        "xox" + "b-1234567890-1234567890-": 24,
    }.items()
] + ["AK" + "IA" + drawn("aws", 16, string.ascii_uppercase)]
