"""Runs the code in docs/recipes.md, and draws what it gives."""

import re
from types import SimpleNamespace

import numpy as np
from matplotlib.figure import Figure

from experiments.harness import ROOT, Run


def follow(heading):
    """Run the recipe under a heading, and return the names that it defines."""
    section = (ROOT / "docs" / "recipes.md").read_text("utf-8").partition(f"\n## {heading}\n")[2]
    names = {}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    return SimpleNamespace(**names)


def psnr(image, clean):
    """In dB, for pixels from 0 to 255."""
    return 10 * np.log10(255**2 / np.mean((image - clean) ** 2))


def side_by_side(images):
    figure = Figure((7.5, 3.4), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(images)), images.items()):
        axes.imshow(np.nan_to_num(image), cmap="gray", vmin=0, vmax=255)
        axes.set_title(title)
        axes.set_axis_off()
    return figure


def denoising():
    recipe = follow("Denoising")
    images = {"Original": recipe.clean}
    for title, image in ("Noisy", recipe.noisy), ("Denoised", recipe.denoised):
        images[f"{title}: {psnr(image, recipe.clean):.1f} dB"] = image
    run.picture("denoising", side_by_side(images))


def inpainting():
    recipe = follow("Inpainting")
    images = {
        "Original": recipe.clean,
        f"{1 - recipe.known.mean():.0%} of the pixels lost": recipe.damaged,
        f"Restored: {psnr(recipe.restored, recipe.clean):.1f} dB": recipe.restored,
    }
    run.picture("inpainting", side_by_side(images))


def unmixing():
    recipe = follow("Non-negative unmixing")
    figure = Figure((9, 2.8), layout="constrained")
    mixtures, spectra, amounts = figure.subplots(1, 3)
    mixtures.plot(recipe.wavelengths, recipe.mixtures[:8].T, color="grey", linewidth=0.6)
    mixtures.set(title="Eight of the mixtures", xlabel="Wavelength (nm)")
    spectra.plot(recipe.wavelengths, recipe.learner.components_[recipe.order].T, linewidth=2.5)
    spectra.plot(recipe.wavelengths, recipe.spectra.T, "k--", linewidth=0.8)
    spectra.set(title="Atoms, and true spectra (dashed)", xlabel="Wavelength (nm)")
    amounts.plot(recipe.amounts[:300], recipe.found_amounts[:300, recipe.order], ".", markersize=2)
    amounts.set(title="Amounts", xlabel="True", ylabel="Found")
    run.picture("unmixing", figure)


if __name__ == "__main__":
    run = Run("recipes.md", __doc__)
    run.do(denoising, inpainting, unmixing)
