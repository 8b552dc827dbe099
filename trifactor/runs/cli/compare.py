"""trifactor compare"""


def compare() -> None:
    raise NotImplementedError
