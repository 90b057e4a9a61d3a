"""The modulated noise reference unit: y = x (1 + 10^(-Q/20) n), after ITU-T P.810.

n is white Gaussian noise, and the output is cut off at 3.4 kHz, or at 7 kHz in wideband. Q is
the ratio in dB of the speech to the noise before that filter.
"""

import numpy as np

from speechgauge.audio.signal import Signal
from speechgauge.systems.channels.codec import Call, Codec
from speechgauge.systems.channels.filters import convolved

_CUTOFF_HZ = {8000: 3400, 16_000: 7000}
_TAPS = 129


def _run(call: Call) -> Signal:
    from scipy.signal import firwin

    speech = call.silenced(call.frames).samples
    speech = speech - speech.mean()
    noise = np.random.default_rng([call.seed, 1]).standard_normal(len(speech))
    modulated = Signal.adopt(speech * (1 + 10 ** (-call.mode / 20) * noise), call.rate)
    return convolved(modulated, firwin(_TAPS, _CUTOFF_HZ[call.rate], fs=call.rate))


MNRU, MNRU_WIDEBAND = (
    Codec(_run, rate, lambda: "mnru 1", (-10, 100), 20, continuous=True, unit="dB")
    for rate in _CUTOFF_HZ
)
