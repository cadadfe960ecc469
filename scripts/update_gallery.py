"""Write docs/gallery.md from the configs below and their figures under results/.

Run the configs first, then: uv run python scripts/update_gallery.py
"""

import json
import re
from pathlib import Path

import yaml
from PIL import Image

from sbmlimits.sweeps.config import read_config, study_entries

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "config/config.yaml": "The default config\n\n`uv run snakemake` draws these. `config/publication.yaml` has the "
    "simulations and maps on denser grids.",
    "config/literature.yaml": "Other papers\n\n`uv run snakemake --configfile config/literature.yaml` draws these, and "
    "[literature.md](literature.md) sets them against the published values.",
    "config/peixoto.yaml": "The description-length paper\n\n`uv run snakemake --configfile config/peixoto.yaml` draws "
    "these. Fig. 3 reads `data/football.gml` (Girvan and Newman, PNAS 99, 7821) and `data/polbooks.gml` (V. Krebs, "
    "labelled by M. Newman). Both are on Mark Newman's network data page, as `football.zip` and `polbooks.zip`; unzip "
    "them into `data/`.",
}

page = ["# Gallery\n\nEach figure is followed by the study that makes it, to paste under `studies:` in a config."]
(ROOT / "docs" / "figures").mkdir(exist_ok=True)
for config, heading in SECTIONS.items():
    page.append(f"## {heading}")
    entries, captions = study_entries(ROOT / config), set()
    for study in read_config(ROOT / config):
        picture = Image.open(ROOT / "results" / study.name / "figure.png").convert("RGB")
        picture.quantize(255, dither=Image.Dither.NONE).save(ROOT / "docs/figures" / f"{study.name}.png", optimize=True)
        entry = {key: value for key, value in entries[study.name].items() if value is not None}
        # Every scalar was read as text, so the quotes that YAML would add say nothing.
        text = yaml.safe_dump(json.loads(json.dumps({study.name: entry})), default_flow_style=None, sort_keys=False)
        text = re.sub(r"'([\w.+-]*)'", r"\1", text)
        page.append(f"### {study.name}")
        if study.analysis.caption not in captions:
            captions.add(study.analysis.caption)
            page.append(study.analysis.caption)
        page.append(f'<img src="figures/{study.name}.png" width="{picture.width // 2}" alt="{study.name}">')
        page.append(f"```yaml\n{text}```")
(ROOT / "docs" / "gallery.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")
