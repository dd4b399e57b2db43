import pytest

from squad_core.llm.client import Model
from squad_core.llm.errors import CutOff
from squad_core.llm.messages import User
from tests.model_server import HANG, ModelServer, delta, stream


async def test_a_reply_that_never_ends_is_cut_off():
    with ModelServer([stream(*[delta(content="again ")] * 6, HANG)]) as server, pytest.raises(CutOff):
        await Model([server.settings(max_reply_tokens=5).choose()]).ask([User.of("Go")])
