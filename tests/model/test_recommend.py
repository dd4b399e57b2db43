import pytest

from squad_core.model.keyword_ranking import match_blueprint, recommend
from squad_core.model.plans import Blueprint
from squad_core.model.roles import Role


@pytest.mark.parametrize(
    ("keyword", "query", "fits"),
    [
        ("art", "start the party", False),
        ("art", "Modern ＡＲＴ!", True),
        ("调研", "请调研市场", True),
        ("API", "设计api接口", True),
        ("code review", "two code-reviews", True),
        ("code review", "review the dress code", False),
        ("c++", "written in C", False),
        ("write", "writing", True),
        ("plan", "planning", True),
        ("plan", "planes", False),
        ("summary", "summaries", True),
        ("!", "anything!", False),
    ],
)
def test_keywords_match_whole_words(keyword, query, fits):
    assert bool(recommend(query, [Role(key="x", keywords=(keyword,))])) is fits


@pytest.mark.parametrize(("word", "query"), [("market", "size the market"), ("市场", "分析这个市场的规模")])
def test_keywords_beat_skills_which_beat_descriptions(word, query):
    roles = [
        Role(key="none", description="the 这个"),
        Role(key="described", description=word),
        Role(key="skilled", skills=(word,)),
        Role(key="keyed", keywords=(word,)),
    ]
    assert [role.key for role, _ in recommend(query, roles)] == ["keyed", "skilled", "described"]


def test_the_most_specific_blueprint_matches_in_any_order():
    keywords = {"a": ("简报",), "b": ("市场简报",), "c": ("市场简报",), "d": ()}
    blueprints = [Blueprint(key=key, keywords=words) for key, words in keywords.items()]
    assert match_blueprint("写市场简报", blueprints).key == "b"
    assert match_blueprint("写市场简报", reversed(blueprints)).key == "b"
    assert match_blueprint("other", blueprints) is None
