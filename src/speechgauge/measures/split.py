"""A system's input and output, each as speech and noise: what the three dimensions look at."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from speechgauge.audio.signal import Components, Floats
from speechgauge.audio.stft import Framing
from speechgauge.measures.pair import Pair, check_audible


@dataclass(frozen=True)
class Gains:
    """A built-in enhancer's gains for one mixture. ``blocks()`` yields frames and their gains."""

    framing: Framing
    blocks: Callable[[], Iterable[tuple[range, Floats]]]


@dataclass(frozen=True)
class Split:
    """Aligned components before and after a system, with its gains if we can see them."""

    before: Components
    after: Components
    gains: Gains | None = None

    @cached_property
    def speech(self) -> Pair:
        """The clean speech and the speech component."""
        check_audible(self.after.speech, "the speech component")
        return Pair(self.before.speech, self.after.speech)
