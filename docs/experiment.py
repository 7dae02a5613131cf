"""Takes experiment.png from a report: `autoaxiom report ID`, then `python -m docs.experiment ID.html`."""

import io
import sys
from pathlib import Path

from PIL import Image

from tests.support.browser import chromium

WIDTH = 1060

if __name__ == "__main__":
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400})
        page.goto(Path(sys.argv[1]).absolute().as_uri())
        last = page.locator("#traces .chart").first.bounding_box()
        top = page.screenshot(
            clip={"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"] + 14}
        )
    picture = Image.open(io.BytesIO(top)).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE)
    picture.save(Path(__file__).with_suffix(".png"), optimize=True)
