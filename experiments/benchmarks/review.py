"""What the checks of a fit cost on real people, and how far reweighting is from fitting again.

--data holds labs/huang_visibility.csv and labs/zame_budgets.csv.
"""

import time
from functools import partial
from unittest.mock import patch

import pandas as pd

import socialtom as st
from socialtom.inference.general import chains
from socialtom.inference.review.result import Review

STUDIES = {
    "huang": ("labs/huang_visibility.csv", {"utility": "inequity with lapses", "by": "seen"}),
    "zame": ("labs/zame_budgets.csv", {"utility": "ces with lapses"}),
}


def measured(checks):
    start = time.process_time()
    checks.summary()
    loo, misses = checks.loo.iloc[0], checks.predictive[["outside", "prior_outside"]]
    found = {"seconds": time.process_time() - start, "statistics": len(misses), **misses.sum()}
    return found | loo[["elpd_loo", "se", "k_bad", "k_very_bad"]].to_dict()


def against_refits(checks, infer):
    for prior, rows in checks.sensitivity.groupby("prior"):
        width = rows["width"].iloc[0]
        with patch.object(chains, "Hyperprior", partial(chains.Hyperprior, width=width)):
            draws = infer().draws[rows["quantity"]]
        errors = ((rows["mean"].to_numpy() - draws.mean()) / draws.std()).abs()
        worst = {"largest_shift": rows["shift"].abs().max(), "largest_error": errors.max()}
        yield {"prior": prior, "width": width, "trusted": rows["trusted"].all(), **worst}


def main():
    with st.experiment(__doc__, needs_data=True) as args:
        costs = {}
        for name, (path, options) in STUDIES.items():
            log = pd.read_csv(args.file(path))
            if args.quick:
                log = log[log["actor"].isin(log["actor"].unique()[:3])]
            infer = partial(st.infer, log, effort=0.02 if args.quick else None, **options)
            found = infer()
            costs[name, "infer"] = measured(Review(found))
            costs[name, "review"] = measured(checks := st.review(found))
            if name == "huang":
                refits = pd.DataFrame(against_refits(checks, infer))
        for name, table in {"costs": pd.DataFrame(costs).T, "refits": refits}.items():
            table.to_csv(args.out / f"{name}.csv")
            print(table.round(2).to_string())


if __name__ == "__main__":
    main()
