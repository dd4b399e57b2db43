from datetime import date

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.oxml import parse_xml

from squad_core.documents.slides import slides_text
from squad_core.model import limits
from squad_core.model.errors import InvalidInput
from tests.documents.documents import saved

BOX = 0, 0, 100, 100


def deck(*titles):
    made = Presentation()
    for title in titles:
        made.slides.add_slide(made.slide_layouts[5]).shapes.title.text = title
    return made


def test_slides_are_pages_with_their_groups_tables_and_notes():
    first, _, third = (made := deck("销售", "", "Old")).slides
    paragraph = first.shapes.add_group_shape().shapes.add_textbox(*BOX).text_frame.paragraphs[0]
    paragraph.add_run().text, (raised := paragraph.add_run()).text = "10", "6"
    raised.font._element.set("baseline", "30000")
    table = first.shapes.add_table(2, 2, *BOX).table
    table.cell(0, 0).text, table.cell(0, 1).text, table.cell(1, 1).text = "Region", "Sales", "156"
    first.notes_slide.notes_text_frame.text = "Say it slowly."
    third.element.set("show", "0")
    assert slides_text(saved(made)) == (
        "[page 1]\n# 销售\n10^6\n| Region | Sales |\n| | 156 |\nNotes: Say it slowly.\n\n"
        "[page 2]\n(This slide holds no text.)\n\n[page 3]\n(This slide is hidden.)\n# Old\n",
        "3 slides",
    )


def test_struck_words_and_equations_keep_their_meaning():
    paragraph = (made := deck("")).slides[0].shapes.title.text_frame.paragraphs[0]
    (old := paragraph.add_run()).text = "9"
    old.font._element.set("strike", "sngStrike")
    paragraph._p.append(parse_xml("<m><oMath><f><num><t>1</t></num><den><t>2</t></den></f></oMath></m>"))
    assert slides_text(saved(made)).text == "[page 1]\n# ~~9~~(1)/(2)\n"


def test_a_chart_gives_its_title_and_its_data_with_gaps_kept():
    shapes = (made := deck("")).slides[0].shapes
    bars, points = CategoryChartData(number_format="0.0%"), XyChartData()
    bars.categories = [date(2024, 1, 1), date(2024, 2, 1)]
    bars.add_series("East", [None, 0.092])
    bars.add_series("West", [0.5, 0.25])
    points.add_series("Cost").add_data_point(1.5, 2003)
    shapes.add_chart(XL_CHART_TYPE.BAR_CLUSTERED, *BOX, bars).chart.chart_title.text_frame.text = "Growth"
    shapes.add_chart(XL_CHART_TYPE.XY_SCATTER, *BOX, points)
    assert slides_text(saved(made)).text == (
        "[page 1]\nChart: Growth\n| | East | West |\n| 2024-01-01 | | 50.0% |\n| 2024-02-01 | 9.2% | 25.0% |\n"
        "Chart: (no title)\n| | Cost |\n| 1.5 | 2003 |\n"
    )


def test_too_many_slides_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "SLIDES", 1)
    with pytest.raises(InvalidInput, match="2 slides, over the limit of 1"):
        slides_text(saved(deck("a", "b")))
