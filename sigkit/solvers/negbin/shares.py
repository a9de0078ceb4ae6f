"""The posterior of each sample's shares under a spike-and-slab prior, by expectation propagation.

A share is zero, or with probability `prevalence` exponential. Each prior factor is stood in for by a
Gaussian site (Minka 2001), so the posterior keeps the correlation between similar signatures.
"""

import math

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.negbin.triangles import LANES, entry, solve_in_place

DAMPING = 0.7  # how far a pass moves each marginal towards its exact moments
MEAN, SHARE, PRESENCE, SUPPORT = range(4)  # the planes of `marginals`


@kernel
def tilted(precision: float, shift: float, prevalence: float, rate: float) -> tuple[float, float, float, float]:
    """Log mass, probability of presence, mean and variance of prior(x) exp(shift x - precision x^2 / 2)."""
    spread = 1.0 / math.sqrt(precision)
    z = (shift - rate) * spread
    slab = prevalence * rate * spread
    if z > 8.0:
        return 0.5 * z * z + math.log(slab * math.sqrt(2 * math.pi)), 1.0, z * spread, spread * spread
    if z < -5.0:  # Mills' ratio as a continued fraction, where erfc would cancel
        tail = 2.0 / (-z + 3.0 / (-z + 4.0 / (-z - 5.0 / z)))
        first = 1.0 / (tail - z)
        mills, second = 1.0 / (first - z), first * tail
    else:
        mills = math.sqrt(math.pi / 2) * math.erfc(-z / math.sqrt(2.0)) * math.exp(0.5 * z * z)
        first = z + 1.0 / mills
        second = 1.0 + z * first
    mass = 1.0 - prevalence + slab * mills
    presence = slab * mills / mass
    mean = presence * first
    return math.log(mass), presence, mean * spread, (presence * second - mean * mean) * spread * spread


@kernel
def propagate(
    gram: np.ndarray,
    linear: np.ndarray,
    site_precision: np.ndarray,
    site_shift: np.ndarray,
    prevalence: np.ndarray,
    rate: np.ndarray,
    marginals: np.ndarray,
) -> tuple[float, float]:
    """One pass over all samples, whose log likelihood is `linear @ x - x @ gram @ x / 2`.

    Updates the sites (signatures x samples) and replaces `gram` (a triangle stack) by the posterior
    second moments. Fills `marginals` (4 x signatures x samples) with the Gaussian mean, the mean under
    the exact prior, the probability of presence, and the log Bayes factor for offering the signature.
    Returns the log evidence less the log likelihood at the means, and the degrees of freedom used.
    """
    rank, samples = linear.shape
    stack, mean, log_determinant = np.empty((len(gram), LANES)), np.empty((rank, LANES)), np.empty(LANES)
    penalty = freedom = 0.0
    for start in range(0, samples, LANES):
        width = min(LANES, samples - start)
        for at in range(len(gram)):
            stored = gram[at, start : start + width]
            for lane in range(width):
                stack[at, lane] = stored[lane]
            for lane in range(width, LANES):
                stack[at, lane] = 0.0
        for n in range(rank):
            for lane in range(LANES):
                g = min(start + lane, samples - 1)
                stack[entry(n, n), lane] += site_precision[n, g]
                mean[n, lane] = linear[n, g] + site_shift[n, g]
        solve_in_place(stack, mean, log_determinant)

        for lane in range(width):
            penalty -= 0.5 * log_determinant[lane]
        for n in range(rank):
            for lane in range(width):
                g, centre, variance = start + lane, mean[n, lane], -stack[entry(n, n), lane]
                precision = max(1.0 / variance - site_precision[n, g], 1e-2)
                shift = centre / variance - site_shift[n, g]
                support, presence, share, spread = tilted(precision, shift, prevalence[n], rate[n])
                penalty += support - (shift - 0.5 * precision * share) * share - 0.5 * math.log(variance)
                freedom += precision * variance
                marginals[MEAN, n, g], marginals[SHARE, n, g] = centre, share
                marginals[PRESENCE, n, g], marginals[SUPPORT, n, g] = presence, support
                wanted = 1.0 / (variance + DAMPING * (spread - variance)) - precision
                site = min(max(wanted, 1.0), 1e4 * (precision + 1.0))
                site_precision[n, g] = site
                site_shift[n, g] = (centre + DAMPING * (share - centre)) * (precision + site) - shift

        for n in range(rank):
            for other in range(n + 1):
                at = entry(n, other)
                stored = gram[at, start : start + width]
                for lane in range(width):
                    stored[lane] = mean[n, lane] * mean[other, lane] - stack[at, lane]
    return penalty, freedom
