"""Power spectral subtraction, with over-subtraction and a floor on the gain."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from speechgauge.audio.signal import Floats, Signal
from speechgauge.systems.enhancers.minimum_statistics import NoiseTracking


class SpectralSubtraction(NoiseTracking):
    """G = √max(1 - α / γ, floor²), with α the ``over_subtraction`` and γ the a posteriori SNR."""

    over_subtraction: float = Field(2.0, ge=0, le=100)
    floor_db: float = Field(-20.0, ge=-200, le=0)

    def gains(self, mixture: Signal) -> Iterator[tuple[range, Floats]]:
        for frames, power, noise in self.powers(mixture):
            remaining = 1 - self.over_subtraction * noise / power
            yield frames, np.sqrt(np.maximum(remaining, 10 ** (self.floor_db / 10)))
