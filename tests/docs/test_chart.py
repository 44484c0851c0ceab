from xml.etree import ElementTree

import pytest

chart = pytest.importorskip("benchmarks.chart", reason="needs matplotlib")


def test_a_table_is_found_by_its_heading_and_its_ratios_by_their_titles():
    page = """
## Prediction

| Forest | Against scikit-learn | Against fastest peer |
|---|---|---|
| other | 1.0x | 1.0x |

## Fitting forests

| Forest | scikit-learn | Fastest peer | vs peer | vs scikit-learn (one thread) |
| --- | --- | --- | --- | --- |
| letter, 100 trees | 2 s | oneDAL 1 s | 0.9x | 1,788.2x (37.9x) |
"""
    assert chart.read_table(page, "Fitting", "Forest") == [("letter, 100 trees", 0.9, 1788.2)]


def test_the_picture_shows_the_tables_as_they_are():
    drawn = "|".join(text.text for text in ElementTree.parse(chart.PICTURE).findall(".//{*}text"))
    for panel in chart.read_panels(chart.PAGE.read_text(encoding="utf-8")):
        for caption, results in panel.items():
            lines = ["|".join([job, *map(chart.times, ratios)]) for job, *ratios in results]
            assert "|".join([caption, *lines]) in drawn, "Run python -m benchmarks.chart"
