"""What the papers claim of this data, as pairs of rows. RESULTS.md gives each a verdict."""

from debiaskit.harness import Claim, method_label

_ERM = {"method": "erm", "bias": None}
CLAIMS = [
    Claim(
        f"GGD, Table 3: {method_label(method)} with `se` beats ERM on AddSent, "
        f"trained on {dataset}",
        "ggd-3",
        {"method": method, "bias": "se", "dataset": dataset},
        _ERM,
        "longer" if (method, dataset) == ("ggd-gs", "original") else None,
    )
    for dataset in ("original", "extra")
    for method in ("ggd-gs", "ggd-cr")
]
