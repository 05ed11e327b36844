"""The usual recipe for source space, and a published design to try it on."""

import mne
import numpy as np
from scipy import signal


def network(rng):
    """Draw five to seven links: all apart, in short chains, or among seven places."""
    n_links, kind = int(rng.integers(5, 8)), rng.integers(3)
    if kind == 0:
        return n_links
    if kind == 1:
        sources = np.arange(n_links) + np.arange(n_links) // 2
        graph = np.zeros((sources[-1] + 2,) * 2, bool)
        graph[sources, sources + 1] = True
        return graph
    graph = np.zeros((7, 7), bool)
    graph[tuple(rng.choice(np.transpose(np.triu_indices(7, 1)), n_links, False).T)] = 1
    return graph


def label_courses(raw, cortex, method):
    """Return one signal for each label: its first component under an inverse."""
    raw = raw.copy()
    if "eeg" in raw:
        raw.set_eeg_reference(projection=True)
    # The inverse of the unit matrix is the filter itself.
    unit = mne.EvokedArray(np.eye(len(raw.ch_names)), raw.info)
    covariance = np.cov(raw.get_data())
    if method == "LCMV":
        filters = mne.beamformer.make_lcmv(
            raw.info,
            cortex.forward,
            mne.Covariance(covariance, raw.ch_names, [], [], raw.n_times),
            noise_cov=cortex.noise_cov,
            pick_ori="max-power",
            reduce_rank="meg" in raw,
        )
        estimate = mne.beamformer.apply_lcmv(unit, filters)
    else:
        inverse = mne.minimum_norm.make_inverse_operator(
            raw.info, cortex.forward, cortex.noise_cov, fixed=True, depth=None
        )
        estimate = mne.minimum_norm.apply_inverse(unit, inverse, method=method)
    rows = []
    for label in cortex.labels:
        own = estimate.in_label(label).data
        rows.append(np.linalg.eigh(own @ covariance @ own.T)[1][:, -1] @ own)
    return np.array(rows) @ raw.get_data()


def pellegrini(info, cortex, rng):
    """Draw the default of Pellegrini et al. (2023, NeuroImage 277:120218).

    Each region has one dipole. Two pairs share an alpha rhythm, 60 to 200 ms apart,
    with pink noise of their own at 3.5 dB. The others hold pink noise. Signal is 3.5 dB
    over noise in the alpha band, and a tenth of the noise is the sensors'.
    Return three minutes at 100 Hz, and the linked regions as (source, target).
    """
    n, n_times = len(cortex.labels), 18000
    forward = mne.convert_forward_solution(cortex.forward, force_fixed=True)
    gain = np.column_stack(
        [
            rng.choice(
                mne.forward.restrict_forward_to_label(forward, label)["sol"]["data"],
                axis=1,
            )
            for label in cortex.labels
        ]
    )
    gain = gain - gain.mean(axis=0)
    sos = signal.butter(2, (8, 12), "bandpass", fs=100, output="sos")

    def scaled(x):
        return x / np.linalg.norm(signal.sosfiltfilt(sos, x))

    white = np.fft.rfft(rng.standard_normal((n, n_times)))
    pink = np.fft.irfft(white / np.sqrt(1 + np.arange(white.shape[1])))
    links = rng.choice(n, (2, 2), replace=False)
    alpha = signal.sosfiltfilt(sos, rng.standard_normal((2, n_times)))
    later = [np.roll(rhythm, rng.integers(6, 21)) for rhythm in alpha]
    active, rest = links.T.ravel(), np.setdiff1d(np.arange(n), links)
    linked = 0.6 * scaled(np.vstack([alpha, later])) + 0.4 * scaled(pink[active])
    noise = 0.9 * scaled(gain[:, rest] @ pink[rest])
    noise += 0.1 * scaled(rng.standard_normal(noise.shape))
    x = 0.6 * scaled(gain[:, active] @ linked) + 0.4 * scaled(noise)
    x = mne.filter.filter_data(x, 100.0, 1, None)
    sensors = mne.create_info(info.ch_names, 100.0, "eeg")
    return mne.io.RawArray(1e-2 * x, sensors.set_montage(info.get_montage())), links


def reversed_granger(x, order=20, band=None):
    """Return net pairwise Granger causality less its value with time reversed.

    As in Winkler et al. (2016), from the Yule-Walker equations. ``band``, in cycles a
    sample, averages Geweke's spectral measure there in place of the whole spectrum.
    """
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    size = x.shape[1]
    lagged = np.array([x[:, k:] @ x[:, : size - k].T for k in range(order + 1)]) / size
    pairs = np.transpose(np.triu_indices(len(x), 1))
    lagged = lagged[:, pairs[:, :, None], pairs[:, None]].swapaxes(0, 1)
    freqs = np.linspace(*band, 17) if band else []
    turns = np.exp(-2j * np.pi * np.outer(freqs, np.arange(1, order + 1)))
    gap = np.arange(order) - np.arange(order)[:, None]

    def net(moments):
        both = np.concatenate([moments[:, :0:-1].mT, moments], axis=1)
        gram = both[:, order + gap].swapaxes(2, 3).reshape(len(pairs), 2 * order, -1)
        cross = moments[:, 1:].mT.reshape(len(pairs), -1, 2)
        weights = np.linalg.solve(gram, cross)
        noise = moments[:, 0] - cross.mT @ weights
        if band is None:  # each signal's own past predicts it alike in both directions
            return np.log(noise[:, 0, 0] / noise[:, 1, 1])
        taps = weights.reshape(len(pairs), order, 2, 2).mT
        transfer = np.linalg.inv(np.eye(2) - np.einsum("fk,pkij->pfij", turns, taps))
        power = (transfer @ noise[:, None] @ transfer.conj().mT).real

        def granger(s, t):
            own = (noise[:, s, s] - noise[:, s, t] ** 2 / noise[:, t, t])[:, None]
            share = own * np.abs(transfer[..., t, s]) ** 2 / power[..., t, t]
            return -np.log1p(-share).mean(axis=1)

        return granger(0, 1) - granger(1, 0)

    matrix = np.zeros((len(x), len(x)))
    matrix[tuple(pairs.T)] = net(lagged) - net(lagged.mT)
    return matrix - matrix.T


def percentile(matrix, links):
    """Return the mean share of ordered pairs that rank below each link."""
    values = matrix[~np.eye(len(matrix), dtype=bool)]
    return np.mean(
        [
            ((values < v).mean() + (values <= v).mean()) / 2
            for v in matrix[tuple(links.T)]
        ]
    )


def region_links(truth, cortex):
    """Return the links between the labels that hold the patches' centres."""
    names = [label.name for label in cortex.labels]
    links = np.array([names.index(name) for name in cortex.regions])[np.argwhere(truth)]
    return links[links[:, 0] != links[:, 1]]


def label_distances(cortex):
    """Return how near each label comes to each patch's centre, in metres."""
    centres = mne.transforms.apply_trans(
        mne.transforms.invert_transform(cortex.forward["mri_head_t"]), cortex.positions
    )
    return np.array(
        [
            np.linalg.norm(label.pos[:, None] - centres, axis=2).min(axis=0)
            for label in cortex.labels
        ]
    )
