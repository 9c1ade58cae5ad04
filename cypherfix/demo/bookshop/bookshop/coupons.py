"""Gift coupons."""

import random
import string


def new_code() -> str:
    return "".join(random.choice(string.ascii_uppercase) for _ in range(10))
