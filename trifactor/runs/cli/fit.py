"""trifactor fit"""


def fit() -> None:
    raise NotImplementedError
