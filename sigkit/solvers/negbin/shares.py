"""The posterior of each sample's shares under a spike-and-slab prior, by expectation propagation.

A share is zero, or with probability `prevalence` exponential. Each prior factor is stood in for by a
Gaussian site (Minka 2001), so the posterior keeps the correlation between similar signatures.
"""

import math

import numpy as np

from sigkit.solvers.jit import kernel
from sigkit.solvers.logarithm import vector_log
from sigkit.solvers.negbin.triangles import add_outer, copy_column, entry, solve_in_place

LANES = 64  # samples solved side by side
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
    penalty = freedom = 0.0
    for start in range(0, samples, LANES):
        lanes = min(LANES, samples - start)
        stack, mean, column = np.empty((len(gram), lanes)), np.empty((rank, lanes)), np.empty((rank, lanes))
        scale, step = np.empty(lanes), np.empty(lanes)
        for at in range(len(gram)):
            stored = gram[at, start:]
            for lane in range(lanes):
                stack[at, lane] = stored[lane]
        for n in range(rank):
            for lane in range(lanes):
                stack[entry(n, n), lane] += site_precision[n, start + lane]
                mean[n, lane] = linear[n, start + lane] + site_shift[n, start + lane]
        penalty -= 0.5 * solve_in_place(stack, mean)  # from here on, `stack` is minus the covariance
        for n in range(rank):
            at = entry(n, n)
            for lane in range(lanes):
                penalty -= 0.5 * vector_log(-stack[at, lane])

        for n in range(rank):  # one site at a time, or similar signatures would switch on and off together
            copy_column(stack, n, column)
            for lane in range(lanes):
                g, centre, variance = start + lane, mean[n, lane], -column[n, lane]
                precision = max(1.0 / variance - site_precision[n, g], 1e-2)
                shift = centre / variance - site_shift[n, g]
                support, presence, share, spread = tilted(precision, shift, prevalence[n], rate[n])
                penalty += support - (shift - 0.5 * precision * share) * share
                freedom += precision * variance
                marginals[SHARE, n, g], marginals[PRESENCE, n, g], marginals[SUPPORT, n, g] = share, presence, support
                wanted = 1.0 / (variance + DAMPING * (spread - variance)) - precision
                site, move = min(max(wanted, 1.0), 1e4 * (precision + 1.0)), DAMPING * (share - centre)
                site_precision[n, g], site_shift[n, g] = site, (centre + move) * (precision + site) - shift
                scale[lane], step[lane] = (variance - 1.0 / (precision + site)) / variance**2, -move / variance
            add_outer(stack, mean, column, scale, step)

        for n in range(rank):
            for lane in range(lanes):
                marginals[MEAN, n, start + lane] = mean[n, lane]
            for other in range(n + 1):
                at = entry(n, other)
                stored = gram[at, start:]
                for lane in range(lanes):
                    stored[lane] = mean[n, lane] * mean[other, lane] - stack[at, lane]
    return penalty, freedom
