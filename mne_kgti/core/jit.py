"""How the inner loops are compiled."""

import numba

compiled = numba.njit(cache=True, nogil=True)
# For sums whose order does not matter, so that they can use vector registers.
compiled_fast = numba.njit(cache=True, nogil=True, fastmath=True)
