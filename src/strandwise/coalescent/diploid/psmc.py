"""A history in the format of psmc's output, which its plotting scripts read."""

from typing import TextIO

import numpy as np

from strandwise import __version__

from .history import SizeCurve
from .inputs.files import PSMC_BIN

# psmc's scripts look for round 20, and most others for the last of 25.
_PSMC_ROUNDS = (20, 25)


def write_psmc(history: SizeCurve, pattern: str, bin_size: int, stream: TextIO) -> None:
    """Rates are for a bin: of the input, or else psmc's usual 100 bases."""
    model, (parameters, counts, *_) = history.fitted.model, history.fitted.optimum
    unit = bin_size if bin_size > 1 else PSMC_BIN
    theta, lambdas = 2 * history.size * unit, np.exp(parameters[: len(history.ne)]) / history.size
    rho, last = theta * history.recombination, history.starts[-1]
    joint = model.chains(parameters[None])[0][0]
    merged = np.eye(len(history.steps))[np.append(0, range(len(history.steps)))]  # from the states
    joint, visits = merged.T @ joint @ merged, counts.transitions.sum(axis=0).clip(1e-300) @ merged
    prior = joint.sum(axis=1)
    posterior = visits / visits.sum()
    arrivals = history.called * (prior - joint.diagonal())
    head = [
        f"CC\tWritten by Strandwise {__version__}. Each round below is the same, final fit.",
        "CC\trho is a nuisance parameter that comes out too low; it is not an estimate.",
        f"MM\tpattern:{pattern}, n:{len(prior) - 1}, n_free_lambdas:{len(lambdas)}",
        f"MM\tn_iterations:{_PSMC_ROUNDS[-1]}, skip:1, max_t:{last:g}, theta/rho:{theta / rho:.6g}",
        "MM\tis_decoding:0",
        f"MM\tn_seqs:{history.sequences}, sum_L:{history.called * bin_size // unit}, "
        f"sum_n:{history.heterozygous}",
    ]
    rows = zip(history.starts, lambdas[history.steps], arrivals, prior, posterior, strict=True)
    body = [
        f"LK\t{counts.log_likelihood:.6f}",
        "QD\t0.000000 -> 0.000000",
        f"RI\t{prior @ np.log(prior.clip(1e-300) / posterior):.10f}",
        f"TR\t{theta:.9f}\t{rho:.9f}",
        f"MT\t{last:.6f}",
        *(
            "\t".join(["RS", str(state), *(f"{value:.6f}" for value in row)])
            for state, row in enumerate(rows)
        ),
        f"PA\t{pattern} " + " ".join(f"{value:.9f}" for value in (theta, rho, last, *lambdas)),
        "//",
    ]
    lines = head + [line for turn in _PSMC_ROUNDS for line in (f"RD\t{turn}", *body)]
    stream.writelines(f"{line}\n" for line in lines)
