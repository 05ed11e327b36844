import mne
import numpy as np
from numpy.testing import assert_array_equal

import mne_kgti as kg
from mne_kgti.estimators.containers import stored
from mne_kgti.estimators.single import single_epochs


def test_a_single_epoch_is_fitted_as_with_all_the_annotations():
    rng, info = np.random.default_rng(0), mne.create_info(4, 100.0, "seeg")
    x, onsets = rng.standard_normal((4, 12_000)), np.arange(50, 11_900, 170)
    for onset in onsets:
        x[:, onset : onset + 20] += np.outer([9, -6, 7, 5], np.hanning(20))
    raw = mne.io.RawArray(x, info, first_samp=777).set_meas_date(1e9)
    marks = mne.Annotations(onsets / 100, 0, "tone")
    marks.append([15.0, 99.5], [48.0, 1.0], "BAD_long")
    raw.set_annotations(marks)
    events = np.array([[777 + start, 0, 1] for start in (6000, 9000)])
    epochs = mne.Epochs(
        raw, events, tmin=-1, tmax=20, baseline=None, reject_by_annotation=False
    )
    singles = single_epochs(epochs)
    assert len(singles) == 2
    for i, one in enumerate(singles):
        assert len(one.annotations) < len(marks) / 2
        ours, theirs = (
            kg.kernel_connectivity(e, measure="pvalue") for e in (one, epochs[i])
        )
        assert_array_equal(ours.get_data(), theirs.get_data())
        steps = {step["step"] for step in stored(ours, "diagnostics")["steps"]}
        assert {"annotated", "evoked"} <= steps
