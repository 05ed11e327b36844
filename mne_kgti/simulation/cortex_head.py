"""A template head: the fsaverage cortex and its atlas, in a three-layer conductor."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mne
import numpy as np

from ..datasets.download import fetch
from ..progress import shown_as

_SUBJECT = "fsaverage"
_HEMISPHERES = {"lh": "left", "rh": "right"}
_NOT_CORTEX = ("unknown", "corpuscallosum")
# How far each boundary lies outside the template's inner skull, in millimetres.
_LAYERS = {"inner_skull": 0.0, "outer_skull": 7.0, "outer_skin": 14.0}
_BRAIN, _SKULL = 0.3, 0.006  # MNE's conductivities, in siemens a metre


class Anatomy(NamedTuple):
    """What every simulated head shares, in MRI coordinates and metres.

    ``points``, ``normals`` and ``regions`` cover the 20484 vertices of fsaverage5. A
    region is an index into ``labels``, or -1 on the medial wall.
    """

    space: mne.SourceSpaces
    boundaries: list[dict]
    labels: list[mne.Label]
    points: np.ndarray
    normals: np.ndarray
    regions: np.ndarray
    trans: mne.transforms.Transform


def _template_file(name: str) -> Path:
    return Path(str(files("mne") / "data" / _SUBJECT / f"{_SUBJECT}-{name}.fif"))


def _write_subject(folder: Path) -> None:
    """Lay the surfaces that nilearn and MNE ship out as FreeSurfer would."""
    try:
        from nilearn.datasets import load_fsaverage
    except ImportError as error:
        raise ImportError(
            'The template head needs nilearn: pip install "mne-kgti[brain]".'
        ) from error
    meshes = load_fsaverage("fsaverage5")
    for part in ("surf", "bem"):
        (folder / part).mkdir(parents=True)
    for hemi, side in _HEMISPHERES.items():
        for name, key in (("white", "white_matter"), ("sphere", "sphere")):
            mesh = meshes[key].parts[side]
            path = folder / "surf" / f"{hemi}.{name}"
            mne.write_surface(path, mesh.coordinates, mesh.faces)
    (skull,) = mne.read_bem_surfaces(_template_file("inner_skull-bem"))
    outward = skull["rr"] - skull["rr"].mean(axis=0)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    for name, offset in _LAYERS.items():
        points = 1000 * skull["rr"] + offset * outward
        mne.write_surface(folder / "bem" / f"{name}.surf", points, skull["tris"])


def _atlas(space: mne.SourceSpaces) -> tuple[list[mne.Label], np.ndarray]:
    """Return the Desikan-Killiany labels, and the label of each vertex."""
    from nibabel.freesurfer import read_annot

    labels: list[mne.Label] = []
    regions = []
    paths = fetch(*(f"aparc/{hemi}.aparc.annot" for hemi in _HEMISPHERES))
    for hemi, path, surface in zip(_HEMISPHERES, paths, space, strict=True):
        codes, _, names = read_annot(path)
        codes = codes[: surface["np"]]  # fsaverage5 is the start of fsaverage
        regions.append(np.full(len(codes), -1))
        for code, name in enumerate(name.decode() for name in names):
            if name not in _NOT_CORTEX:
                own = np.flatnonzero(codes == code)
                regions[-1][own] = len(labels)
                where = dict(hemi=hemi, name=f"{name}-{hemi}", subject=_SUBJECT)
                labels.append(mne.Label(own, surface["rr"][own], **where))
    return labels, np.concatenate(regions)


@cache
def anatomy(spacing: str) -> Anatomy:
    """Return the template, with a source space of this spacing."""
    with TemporaryDirectory() as root:
        _write_subject(Path(root) / _SUBJECT)
        space = mne.setup_source_space(
            _SUBJECT, spacing, subjects_dir=root, add_dist=False
        )
        boundaries = mne.make_bem_model(_SUBJECT, ico=3, subjects_dir=root)
    labels, regions = _atlas(space)
    points, normals = (np.vstack([s[key] for s in space]) for key in ("rr", "nn"))
    trans = mne.read_trans(_template_file("trans"))
    return Anatomy(space, boundaries, labels, points, normals, regions, trans)


@cache
def conductor(spacing: str, skull: float) -> mne.bem.ConductorModel:
    """Solve the head with a skull that conducts ``skull`` times as well as usual."""
    layers = zip(
        anatomy(spacing).boundaries, (_BRAIN, skull * _SKULL, _BRAIN), strict=True
    )
    return mne.make_bem_solution([{**layer, "sigma": sigma} for layer, sigma in layers])


@shown_as("Modelling the head")
def template_head(
    info: mne.Info, *, spacing: str = "ico4"
) -> tuple[mne.Forward, list[mne.Label]]:
    """Make a forward model on the fsaverage cortex, for a recording with no MRI.

    The conductor has three layers: the template's inner skull, with 7 mm of bone and
    7 mm of scalp around it. Electrodes are projected onto that scalp. It needs the
    ``brain`` extra, and downloads nothing but the atlas (2.6 MB).

    Parameters
    ----------
    info : mne.Info
        EEG or MEG channels, with their positions.
    spacing : str
        As for :func:`mne.setup_source_space`. ``"ico4"`` gives 5124 points and
        ``"oct6"`` gives 8196.

    Returns
    -------
    forward : mne.Forward
        With free orientations.
    labels : list of mne.Label
        The 68 regions of the Desikan-Killiany atlas.
    """
    with mne.use_log_level("error"):
        head = anatomy(spacing)
        forward = mne.make_forward_solution(
            info, head.trans, head.space, conductor(spacing, 1.0)
        )
    return forward, [label.copy() for label in head.labels]
