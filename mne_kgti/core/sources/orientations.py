"""The inner loops over dipoles that are free to turn."""

import numpy as np

from ..jit import compiled_fast

_ROUNDS = 5  # of alternating least squares; the score has then all but settled


def best_combinations(
    along: np.ndarray, gram: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Maximise the sum of (along·o)² / (o·gram·o) over o, by alternating least squares.

    ``along`` is (points, slices, partners, d) and ``gram`` (points, slices, d, d).
    Return each point's maximum, and its o.
    """
    flat = np.linalg.solve(gram, along.mT.astype(float)).mT.reshape(
        len(along), -1, along.shape[3]
    )
    first = np.vecdot(flat, along.reshape(flat.shape)).argmax(axis=1)
    turned = flat[np.arange(len(flat)), first]
    for _ in range(_ROUNDS):
        best = turned / np.linalg.norm(turned, axis=1, keepdims=True)
        norm = np.einsum("mi,mfij,mj->mf", best, gram, best)
        size = np.einsum("mfpi,mi->mfp", along, best) / norm[..., None]
        normal = np.einsum("mfp,mfij->mij", size**2, gram)
        wanted = np.einsum("mfp,mfpi->mi", size, along)
        turned = np.linalg.solve(normal, wanted[..., None])[..., 0]
    return np.einsum("mfp,mf->m", size**2, norm), best


@compiled_fast
def best_orientations(
    along: np.ndarray, gram: np.ndarray, score: np.ndarray, best: np.ndarray
) -> None:
    """Do what :func:`best_combinations` does for d = 3, in place and far faster."""
    for point in range(len(along)):
        a, g = along[point], gram[point]
        x = y = z = largest = 0.0
        for f in range(len(a)):
            trace = g[f, 0, 0] + g[f, 1, 1] + g[f, 2, 2]
            for p in range(a.shape[1]):
                size = (a[f, p, 0] ** 2 + a[f, p, 1] ** 2 + a[f, p, 2] ** 2) / trace
                if size > largest:
                    largest, x, y, z = size, a[f, p, 0], a[f, p, 1], a[f, p, 2]
        for _ in range(_ROUNDS):
            length = (x * x + y * y + z * z) ** 0.5
            if not length > 0:
                break
            x, y, z = x / length, y / length, z / length
            total = u = v = w = xx = xy = xz = yy = yz = zz = 0.0
            for f in range(len(a)):
                norm = x * x * g[f, 0, 0] + y * y * g[f, 1, 1] + z * z * g[f, 2, 2]
                norm += 2 * (x * (y * g[f, 0, 1] + z * g[f, 0, 2]) + y * z * g[f, 1, 2])
                weight = 0.0
                for p in range(a.shape[1]):
                    c = (a[f, p, 0] * x + a[f, p, 1] * y + a[f, p, 2] * z) / norm
                    u, v, w = u + c * a[f, p, 0], v + c * a[f, p, 1], w + c * a[f, p, 2]
                    weight += c * c
                total += weight * norm
                xx, xy = xx + weight * g[f, 0, 0], xy + weight * g[f, 0, 1]
                xz, yy = xz + weight * g[f, 0, 2], yy + weight * g[f, 1, 1]
                yz, zz = yz + weight * g[f, 1, 2], zz + weight * g[f, 2, 2]
            score[point] = total
            best[point, 0], best[point, 1], best[point, 2] = x, y, z
            # The adjugate solves the normal equations but for a scale.
            cxy, cxz, cyz = xz * yz - xy * zz, xy * yz - xz * yy, xy * xz - xx * yz
            x = (yy * zz - yz * yz) * u + cxy * v + cxz * w
            y = cxy * u + (xx * zz - xz * xz) * v + cyz * w
            z = cxz * u + cyz * v + (xx * yy - xy * xy) * w


@compiled_fast
def _accumulate(fields: np.ndarray, gram: np.ndarray) -> None:
    for f in range(len(fields)):
        sums = np.zeros((len(gram), 6), np.float32)
        for row in fields[f]:
            for p in range(len(gram)):
                x, y, z = row[3 * p], row[3 * p + 1], row[3 * p + 2]
                for i, value in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
                    sums[p, i] += value
        for p in range(len(gram)):
            for i, k in enumerate((0, 1, 2, 1, 3, 4, 2, 4, 5)):
                gram[p, f, i] = sums[p, k]


def inner_products(fields: np.ndarray, d: int) -> np.ndarray:
    """Turn fields, (n_slices, k, m * d), into inner products, (m, n_slices, d, d)."""
    if d != 3:
        split = fields.reshape(*fields.shape[:2], fields.shape[2] // d, d)
        return np.einsum("fkmi,fkmj->mfij", split, split)
    gram = np.empty((fields.shape[2] // 3, len(fields), 9), "f4")
    _accumulate(fields, gram)
    return gram.reshape(len(gram), -1, 3, 3)
