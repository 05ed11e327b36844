"""``python -m mne_kgti`` is the ``mne-kgti`` command."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
