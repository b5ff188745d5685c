"""`socialtom review`: the checks of a fit in full, with a page of their own."""

from pathlib import Path

from socialtom.errors import InputError
from socialtom.files.csv_output import write_tables
from socialtom.files.output import REVIEW_FILES, write_json
from socialtom.inference.result import Inference
from socialtom.inference.review.result import COMPLETE, Review
from socialtom.jobs.fits import holds_fit, open_fit
from socialtom.jobs.results import results_folder
from socialtom.progress import say


def review(
    source: Inference | str | Path,
    out: str | Path | None = None,
    *,
    draw: bool = True,
    overwrite: bool = False,
    progress: bool = False,
) -> Review:
    """Check a fit: by leaving out each choice, by replicating the study, and under other priors.

    `infer` makes the same checks in about a second. This takes more draws and more actors, and
    finds the Pareto k of every choice. It does not fit again.

    Parameters
    ----------
    source
        An `Inference`, or the folder that `infer` wrote.
    out
        Another folder, for the tables and, if `draw`, the pictures and review.html. `overwrite`
        replaces an earlier review.

    Returns
    -------
    Review

    Example
    -------
    >>> import socialtom as st
    >>> found = st.infer(st.simulate("village", agents=6, steps=10))
    >>> st.review(found).loo["choices"].item()
    60
    """
    if not isinstance(source, Inference):
        source = open_fit(source)
    if source.unfitted:
        raise InputError(source.unfitted)
    if out is not None and holds_fit(out):
        raise InputError(
            f"{out}: holds a fit, with checks of its own. Choose another folder, such as "
            f"{Path(out) / 'review'}."
        )
    result = Review(source, COMPLETE)
    with results_folder(out, overwrite, REVIEW_FILES) as folder:
        if folder is not None:
            say("reviewing", progress)
            write_tables(folder, diagnostics=source.diagnostics, **result.tables())
            write_json(result.sentences(), folder / "review.json")
            if draw:
                from socialtom.views.report import write_review

                write_review(folder, result)
    return result
