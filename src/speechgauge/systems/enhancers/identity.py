"""A system that only changes the level: the baseline, on which every change measures 0."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from speechgauge.audio.signal import Floats, Signal
from speechgauge.systems.enhancers.base import Enhancer


class Identity(Enhancer):
    """G is one constant."""

    gain_db: float = Field(0.0, ge=-100, le=100)

    def gains(self, mixture: Signal) -> Iterator[tuple[range, Floats]]:
        framing = self.framing(mixture.rate)
        for frames in framing.blocks(framing.frames(len(mixture))):
            yield frames, np.full((len(frames), 1), 10 ** (self.gain_db / 20))
