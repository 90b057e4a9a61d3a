"""The recursions over frames. Imported on use, because Numba takes long to load.

They are plain loops, which compile several times faster than array expressions.
"""

import math

import numpy as np
from numba import njit

from speechgauge.audio.signal import Floats


@njit(cache=True, error_model="numpy")
def minimum_statistics(
    periodogram: Floats, hop_s: float, windows: int, span: int, m_search: float, m_span: float
) -> Floats:
    """Track the minimum over ``windows`` (U) sub-windows of ``span`` (V) frames each."""
    frames, bins = periodogram.shape
    result = np.empty_like(periodogram)
    correction_memory, alpha_max = math.exp(-hop_s / 0.0449), math.exp(-hop_s / 0.392)
    alpha_least, beta_max = math.exp(-hop_s / 0.0133), math.exp(-hop_s / 0.0717)
    smoothed, noise, first, second = np.empty(bins), np.empty(bins), np.empty(bins), np.empty(bins)
    inverse_q, lowest = np.empty(bins), np.empty(bins)
    running, running_sub = np.full(bins, np.inf), np.full(bins, np.inf)
    stored = np.full((bins, windows), np.inf)
    local = np.zeros(bins, np.bool_)
    for k in range(bins):
        smoothed[k] = noise[k] = first[k] = lowest[k] = periodogram[0, k]
        second[k] = first[k] * first[k]
    correction, counter, slot = 1.0, span, 0

    for frame in range(frames):
        sum_smoothed = sum_power = sum_noise = mean_inverse_q = 0.0
        for k in range(bins):
            sum_smoothed += smoothed[k]
            sum_power += periodogram[frame, k]
            sum_noise += noise[k]
        target = max(1 / (1 + (sum_smoothed / sum_power - 1) ** 2), correction_memory)
        correction = correction_memory * correction + (1 - correction_memory) * target
        alpha_min = min(alpha_least, (sum_smoothed / sum_noise) ** (-hop_s / 0.064))
        for k in range(bins):
            alpha = max(alpha_max * correction / (1 + (smoothed[k] / noise[k] - 1) ** 2), alpha_min)
            smoothed[k] = alpha * smoothed[k] + (1 - alpha) * periodogram[frame, k]
            beta = min(alpha * alpha, beta_max)
            first[k] = beta * first[k] + (1 - beta) * smoothed[k]
            second[k] = beta * second[k] + (1 - beta) * smoothed[k] ** 2
            variance = (second[k] - first[k] ** 2) / (2 * noise[k] ** 2)
            inverse_q[k] = max(min(variance, 0.5), 1 / (14 * (frame + 1)))
            mean_inverse_q += inverse_q[k] / bins

        inflation = 1 + 2.12 * math.sqrt(mean_inverse_q)
        if mean_inverse_q < 0.05:
            slope_db = 47.0 if mean_inverse_q < 0.03 else 31.4
        else:
            slope_db = 15.7 if mean_inverse_q < 0.06 else 4.1
        max_rise = 10 ** (slope_db * span * hop_s / 10)
        for k in range(bins):
            q, value = 1 / inverse_q[k], inflation * smoothed[k]
            unbiased = value * (1 + 2 * (windows * span - 1) * (1 - m_search) / (q - 2 * m_search))
            is_new = unbiased < running[k]
            if is_new:
                running[k] = unbiased
                running_sub[k] = value * (1 + 2 * (span - 1) * (1 - m_span) / (q - 2 * m_span))
            if counter >= span:
                stored[k, slot] = lowest[k] = running[k]
                for u in range(windows):
                    lowest[k] = min(lowest[k], stored[k, u])
                if local[k] and not is_new and lowest[k] < running_sub[k] < max_rise * lowest[k]:
                    lowest[k] = running_sub[k]
                    for u in range(windows):
                        stored[k, u] = lowest[k]
                local[k], running[k] = False, np.inf
            elif counter > 1:
                local[k] = local[k] or is_new
                noise[k] = lowest[k] = min(running_sub[k], lowest[k])
            result[frame, k] = noise[k]
        if counter >= span:
            counter, slot = 0, (slot + 1) % windows
        counter += 1
    return result


@njit(cache=True, error_model="numpy")
def decision_directed(
    power: Floats,
    noise: Floats,
    previous: Floats,
    table: Floats,
    beta: float,
    snr_floor: float,
    gain_floor: float,
) -> Floats:
    """Return the gains of a run of frames. ``previous`` carries |Ŝ|² over the noise between runs.

    ``table`` holds the gain rule: c(v)·u on an even grid of u = √(v / (1 + v)).
    """
    frames, bins = power.shape
    gains = np.empty_like(power)
    last = len(table) - 1
    for frame in range(frames):
        for k in range(bins):
            posterior = np.float64(power[frame, k]) / noise[frame, k]
            prior = max(beta * previous[k] + (1 - beta) * max(posterior - 1, 0.0), snr_floor)
            wiener = prior / (1 + prior)
            v = wiener * posterior
            u = math.sqrt(v / (1 + v))
            index = min(int(u * last), last - 1)
            rule = table[index] + (u * last - index) * (table[index + 1] - table[index])
            gain = max(min(wiener * rule / u, 1.0), gain_floor)
            previous[k] = gain * gain * posterior
            gains[frame, k] = gain
    return gains
