"""What a stored model carries besides its network."""

from dataclasses import dataclass

from mmtexttubes.errors import UserError

MAX_SIDE = 8192


@dataclass(frozen=True)
class Settings:
    short_side: float
    max_side: float
    threshold: float | None  # found at validation, if there was one
    polygon_nms: float | None

    def __post_init__(self) -> None:
        for name, lowest, highest in [
            ("short_side", 16, MAX_SIDE),
            ("max_side", 16, MAX_SIDE),
            ("threshold", 0, 1),
            ("polygon_nms", 0, 1),
        ]:
            value = getattr(self, name)
            if not (isinstance(value, int | float) and lowest <= value <= highest) and (
                lowest or value is not None
            ):
                raise UserError(f"{name} must be a number from {lowest} to {highest}, not {value!r:.40}")
