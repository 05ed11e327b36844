import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

from mne_kgti.estimators.containers import Graph, to_connectivity


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def make_graph():
    """Build a Graph from weights, or from a number of random edges."""

    def make(names, weights=40, bads=(), seed=0):
        if np.ndim(weights) == 0:
            rng, n = np.random.default_rng(seed), len(names)
            chosen = rng.choice(np.flatnonzero(1 - np.eye(n)), weights, replace=False)
            weights = np.zeros((n, n))
            weights.flat[chosen] = rng.exponential(0.03, len(chosen))
        weights = np.array(weights, dtype=float)
        matrices = dict(
            strength=weights,
            adjacency=weights > 0,
            flow=weights - weights.T,
            pvalue=np.where(weights > 0, 1e-3, 1.0),
        )
        return Graph(list(names), list(bads), matrices, "KernelGraph", {}, 1000, 100.0)

    return make


@pytest.fixture(scope="session")
def make_result(make_graph):
    def make(*args, measure="edges", **options):
        return to_connectivity(make_graph(*args, **options), measure)

    return make


@pytest.fixture(scope="session")
def drawn():
    """Find what a panel draws under a given id."""

    def find(ax, gid):
        (artist,) = [child for child in ax.get_children() if child.get_gid() == gid]
        return artist

    return find


@pytest.fixture(scope="session")
def legible():
    """Render a figure, check that no text is cut or covered, and return the texts."""

    def check(figure):
        texts, draw = [], Text.draw
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", lambda t, r: (texts.append(t), draw(t, r)))
            figure.canvas.draw()
        texts = [t for t in dict.fromkeys(texts) if t.get_visible() and t.get_text()]
        boxes = [text.get_window_extent().padded(-1.5) for text in texts]
        for i, (text, box) in enumerate(zip(texts, boxes, strict=True)):
            assert figure.bbox.contains(*box.min), f"{text} is cut off"
            assert figure.bbox.contains(*box.max), f"{text} is cut off"
            for other, other_box in zip(texts[:i], boxes, strict=False):
                if text.get_rotation() % 90 == other.get_rotation() % 90 == 0:
                    assert not box.overlaps(other_box), f"{text} covers {other}"
        return [text.get_text() for text in texts]

    return check


@pytest.fixture(scope="session")
def arrow_ends(drawn):
    """Find the nodes that a panel's arrows run between, as (source, target)."""

    def find(ax):
        nodes = drawn(ax, "nodes").get_offsets()
        polygons = [path.vertices[:-1] for path in drawn(ax, "edges").get_paths()]
        return {
            tuple(
                int(np.linalg.norm(nodes - end, axis=1).argmin())
                for end in (polygon[0], polygon[len(polygon) // 2])
            )
            for polygon in polygons
        }

    return find
