"""Fits the tracker's networks afresh: `python -m sim_bridge.ropes.fit`."""

import numpy as np

from modesuite_ros.mocap.weights import weights_file
from sim_bridge.ropes.fit_chains import fit_chains
from sim_bridge.ropes.fit_gaps import fit_gaps

if __name__ == '__main__':
    for name, fit in (('gaps', fit_gaps), ('chains', fit_chains)):
        np.savez(weights_file(name), **fit())  # type: ignore[arg-type]
