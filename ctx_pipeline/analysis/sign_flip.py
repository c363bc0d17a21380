"""The exact sign-flip test, at any number of conversations."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln


def sign_flip_p(sums: Sequence[int]) -> float:
    """The chance of a total this far from zero, if each conversation's sign were a coin toss.

    The sums are whole numbers, so the distribution is a convolution of binomials, one for each
    size of sum. Nothing is sampled, and the 2^n patterns are never listed.
    """
    observed = abs(sum(sums))
    if not observed:
        return 1.0
    chances = np.ones(1)
    for size, count in sorted(Counter(abs(value) for value in sums if value).items()):
        heads = np.arange(count + 1)
        ways = gammaln(count + 1) - gammaln(heads + 1) - gammaln(count - heads + 1)
        step = np.zeros(size * count + 1)
        step[::size] = np.exp(ways - count * np.log(2))
        chances = np.convolve(chances, step)
    totals = 2 * np.arange(len(chances)) - (len(chances) - 1)
    return min(1.0, float(chances[np.abs(totals) >= observed].sum()))
