"""Unmixing spectra: find how many materials there are, their spectra, and each pixel's abundances."""

import numpy as np

import partwise as pw

# Three made-up materials, mixed in 600 pixels. Noise takes some readings below zero, and a few are lost.
rng, nanometres = np.random.default_rng(0), np.linspace(400, 1000, 120)
spectra = np.exp(-(((nanometres - [[480], [640], [850]]) / [[50], [70], [90]]) ** 2))
abundances = rng.dirichlet([0.3, 0.3, 0.3], 600)
X = abundances @ spectra + rng.normal(0, 0.02, (600, 120))
X[rng.random(X.shape) < 0.05] = np.nan

rank = pw.choose_rank(X, range(1, 7), negative="fit", random_state=0).rank
# The first material is known from the laboratory, so it is held while the others are learnt.
model = pw.NMF(rank, sum_to_one=True, fixed_components=spectra[:1], negative="fit", random_state=0)
found = model.fit_transform(X)

peaks = nanometres[model.components_.argmax(axis=1)]
error = np.abs(found[:, np.argsort(peaks)] - abundances).mean()
print(
    f"{rank} materials, with peaks at {np.sort(peaks).round()} nm; {model.n_missing_} readings were missing"
)
print(f"The fit explains {model.explained_:.1%}, and the abundances are off by {error:.3f} on average")
