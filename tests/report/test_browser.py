"""Every page in a real browser: no errors, no network, all images drawn, and no wider than a phone."""

import os
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from partwise.cli import main

MARKUP = '<img src=x onerror="alert(1)">$x^$' + "W" * 40
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Each page's commands, and the least number of images on it.
PAGES = {
    "words": (["factorize posts.csv --rank auto --max-rank 3 --restarts 2"], 3),
    "spectra": (["factorize spectra.csv --rank 2"], 2),
    "pictures": (["factorize photos --rank 2 --image-size 16"], 3),
    "clusters": (["cluster posts.csv --clusters 2 --pairs pairs.csv"], 1),
    "pictured clusters": (["cluster photos --clusters 2 --method pccf --image-features histogram"], 6),
    "scene label": (
        ["scene train photos masks --out scene.npz", "scene label scene.npz photos --truth masks"],
        5,
    ),
    "scene study": (["scene study photos masks --rank 2 --splits 2"], 1),
}


@pytest.fixture(scope="module")
def browser():
    executable = (
        os.environ.get("PARTWISE_BROWSER") or shutil.which("chromium") or shutil.which("google-chrome")
    )
    if executable is None:
        pytest.skip("no Chromium on the PATH; install it, or set PARTWISE_BROWSER")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=OFFLINE)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A folder of small inputs, in which every name that a user chooses is markup."""
    folder, random = tmp_path_factory.mktemp("pages"), np.random.default_rng(0)
    ids = [f"{row}{MARKUP}" for row in range(24)]
    topics = [["cat", "dog", "pet", "fur", "paw"], ["bank", "loan", "rate", "cash", "debt"]]
    texts = [" ".join(random.choice(topics[row % 2], 8)) + " <b>" for row in range(24)]
    pd.DataFrame({"id": ids, "text": texts}).to_csv(folder / "posts.csv", index=False)
    answers = [(ids[0], ids[2], "same"), (ids[2], ids[4], "same"), (ids[0], ids[4], "different")]
    pd.DataFrame(answers, columns=["a", "b", "relation"]).to_csv(folder / "pairs.csv", index=False)
    waves = np.arange(400, 700, 10)
    peaks = np.exp(-(((waves - np.array([[450], [600]])) / 40) ** 2))
    pd.DataFrame(random.random((24, 2)) @ peaks, ids, waves).to_csv(folder / "spectra.csv")
    for name in ("photos", "masks"):
        (folder / name).mkdir()
    for number in range(4):
        mask = np.uint8(np.arange(40) >= 16 + 4 * (number % 2))[:, None].repeat(40, axis=1)
        photo = np.array([[60, 110, 200], [70, 150, 40]])[mask] + random.integers(0, 40, (40, 40, 3))
        Image.fromarray(np.uint8(photo)).save(folder / f"photos/{number}&amp;.png")
        Image.fromarray(mask).save(folder / f"masks/{number}&amp;.png")
    (folder / "masks/legend.txt").write_text("<b>sky$x^$\n<script>" + "W" * 60)
    return folder


@pytest.mark.parametrize("name", PAGES)
def test_page(browser, inputs, name):
    (*before, last), least_images = PAGES[name]
    with chdir(inputs):
        for line in before:
            assert main(line.split()) == 0
        assert main([*last.split(), "--out", name]) == 0
    report = Path(inputs, name, "report.html")
    page, faults = browser.new_page(viewport={"width": 360, "height": 640}), []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda request: faults.extend({request.url} - {report.as_uri()}))
    page.goto(report.as_uri())
    widths = page.evaluate("Array.from(document.images, image => Math.min(image.naturalWidth, image.width))")
    assert len(widths) >= least_images
    assert min(widths) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("script, [onerror]").count() == 0
    if "csv" in last:
        assert MARKUP[:30] in page.inner_text("body")
    assert str(inputs) not in page.content()
    assert faults == []
    page.close()
