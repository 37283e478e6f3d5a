"""What a reader would notice, measured in the browser."""

import gzip

import fastexcel
import pandas as pd

DESKTOP, PHONE = {"width": 1200, "height": 1000}, {"width": 390, "height": 800}
A4 = {"width": 703, "height": 1000}
"""Within the style sheet's margins."""

_FAULTS = """paper => {
  const faults = [], width = document.documentElement.clientWidth;
  const shown = kinds => [...document.querySelectorAll(kinds)].filter(e => e.checkVisibility());
  const scrolls = e => e && (getComputedStyle(e).overflowX === "auto" || scrolls(e.parentElement));
  if (document.documentElement.scrollWidth > width) faults.push("the page is too wide");
  for (const e of shown("a, button, input, select, th, td, svg, p")) {
    if (e.getBoundingClientRect().right > width + 1 && (paper || !scrolls(e.parentElement)))
      faults.push(`cut off: ${e.textContent.slice(0, 30)}`);
  }
  for (const e of paper ? shown("div, table") : []) {
    if (scrolls(e) && e.scrollWidth > e.clientWidth + 1) faults.push("paper cannot scroll");
  }
  for (const e of paper ? [] : shown("svg text")) {
    const {a, b} = e.getScreenCTM();
    const size = parseFloat(getComputedStyle(e).fontSize) * Math.hypot(a, b);
    if (size < 7.3) faults.push(`${size.toFixed(1)} px: ${e.textContent}`);
  }
  for (const e of shown(".findings td:last-child")) {
    if (e.clientWidth < 250) faults.push(`squeezed: ${e.textContent.slice(0, 30)}`);
  }
  for (const e of paper ? document.querySelectorAll("details table") : []) {
    if (!e.checkVisibility()) faults.push("a folded table is not printed");
  }
  return faults.slice(0, 8);
}"""


def faults_at_each_width(page, folder):
    """On a desktop, a phone and A4. A picture of each goes into the folder."""
    faults = []
    for name, size in (("desktop", DESKTOP), ("phone", PHONE), ("print", A4)):
        page.set_viewport_size(size)
        page.emulate_media(media="print" if size is A4 else "screen")
        faults += [f"{name}: {fault}" for fault in page.evaluate(_FAULTS, size is A4)]
        page.screenshot(path=folder / f"{name}.png", full_page=True)
    page.pdf(path=folder / "print.pdf", format="A4")
    page.emulate_media(media="screen")
    page.set_viewport_size(DESKTOP)
    return faults


def opened(download, folder):
    """By its name, as a user's computer would, and with readers that did not write it."""
    download.save_as(path := folder / download.suggested_filename)
    if path.suffix == ".gz":
        with gzip.open(path) as file:
            return pd.read_csv(file)
    if path.suffix == ".xlsx":
        return fastexcel.read_excel(path).load_sheet(0).to_pandas()
    return {".csv": pd.read_csv, ".parquet": pd.read_parquet}[path.suffix](path)
