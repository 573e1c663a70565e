"""What the papers claim of this data, as pairs of rows. RESULTS.md gives each a verdict."""

from debiaskit.harness import Claim, method_label

_ERM = {"method": "erm", "bias": None}
CLAIMS = [
    *(
        Claim(
            f"GGD, Table {number}: {method_label(method)} with `{bias}` beats ERM "
            f"on {data} at μ = 0.01",
            f"ggd-{number}",
            {"method": method, "bias": bias, "imbalance": 0.01},
            _ERM,
        )
        for number, data in ((9, "CIFAR-10"), (10, "CIFAR-100"))
        for method, bias in (("ggd-gs", "d"), ("ggd-cr", "d"), ("ggd-cr", "se"))
    ),
    Claim(
        "χ², Table 1: sampling by the χ-pattern beats ERM at ρ = 0.995",
        "chi2-1",
        {"method": "chi-pattern", "rho": 0.995},
        _ERM,
    ),
    *(
        Claim(
            f"χ², Table 2: χ² beats {method_label(method)} at ρ = {rho}",
            "chi2-2",
            {"method": "chi2", "rho": rho},
            {"method": method},
        )
        for rho in (0.95, 0.995)
        for method in ("erm", "lff")
    ),
]
