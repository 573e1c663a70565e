from debiaskit.chi2._quality import ranking_quality
