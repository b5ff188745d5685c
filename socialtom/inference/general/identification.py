"""Sentences on the parameters that a log cannot tell apart."""

from socialtom.inference.general.fit import SampledFit
from socialtom.inference.model import NOISE
from socialtom.inference.summaries import listed


def unidentified_in(fit: SampledFit, said: bool) -> list[str]:
    """Of the whole log, and then of each level of a condition. `said`: of rho and beta, already."""
    tiers, curvature = fit.hierarchy, fit.curvature()
    idle, confounded = curvature.unidentified()
    limits = [f"No choice depends on {name}, so its estimates are only the prior." for name in idle]
    if len(confounded) == 1 and not said:
        limits.append(
            f"This log cannot tell {confounded[0]} from the rest, so it rests on the prior."
        )
    elif confounded and not (said and set(confounded) <= {"rho", "beta"}):
        limits.append(
            f"This log cannot tell {listed(confounded)} apart: a change in one can be made up for "
            "by the rest. Their sizes rest on the prior."
        )
    beta = fit.probabilities.utility.parameters["beta"]
    one_beta = beta.per == "population" and "beta" in tiers.varying
    with_noise = set(tiers.varying if said and one_beta else ())
    for k, (column, levels) in enumerate(
        zip(tiers.conditions.columns, tiers.conditions.levels, strict=True)
    ):
        for code, level in enumerate(levels):
            there = curvature.unidentified(tiers.codes[:, k] == code)
            unused, mixed_up = ([n for n in names if n in tiers.varying] for names in there)
            limits += [
                f"No choice depends on {name} where {column} is {level}, so its value there, and "
                "any difference from it, is only the prior."
                for name in unused
                if name not in idle
            ]
            if "beta" in mixed_up:
                with_noise |= set(mixed_up if len(mixed_up) > 1 else tiers.varying)
    if names := [name for name in tiers.varying if name in with_noise and name not in NOISE]:
        limits.append(
            f"These menus cannot tell a difference in {listed(names, 'or')} between conditions "
            "from one in beta, so those effects rest partly on the prior. If the noise can be "
            "taken to be equal, give --same beta."
        )
    return limits
