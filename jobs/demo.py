"""Certifying the braking controller that ships with the package."""

from dataclasses import dataclass
from pathlib import Path

from .certify import Certification, certify

FOLDER = Path(__file__).parent.parent / "examples" / "braking"
STORY = (
    "A small network advises a car. Its inputs are the gap to the car ahead (X_0, in m), its own "
    "speed (X_1, in m/s) and that car's speed (X_2). It scores three actions, and the highest "
    "wins: cruise (Y_0), coast (Y_1) and brake (Y_2). Does it always brake when it is closing "
    "fast on a car nearby?"
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Demo(Certification):
    network: Path
    property: Path

    def _findings(self) -> dict[str, str]:
        files = f"{self.network}\n{self.property}"
        return {"Question": STORY, "Files": files} | super()._findings()


def demo() -> Demo:
    """Prove that a small controller always brakes when it is closing fast on a car nearby."""
    network, property = FOLDER / "controller.onnx", FOLDER / "brakes_when_close.vnnlib"
    return Demo(**vars(certify(network, property)), network=network, property=property)
