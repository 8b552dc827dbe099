"""The error for networks that only stock Brian2 can run."""


class UnsupportedFeature(ValueError):
    """An object of the network uses something that the compiled engine cannot translate."""

    def __init__(self, owner: str, feature: str) -> None:
        super().__init__(owner, feature)
        self.owner, self.feature = owner, feature

    def __str__(self) -> str:
        return (
            f'"{self.owner}" uses {self.feature}, which the compiled engine does not support. '
            'Use engine="brian2" to run this network.'
        )
