"""Random plans on a project, with failures, retries and conflicts. The soak adds kills."""

import random

import pytest

from tests.faults.merging_soak import FILES, check_patch, drive, random_plan
from tests.repositories import repository, stamps


@pytest.mark.parametrize("seed", range(8))
async def test_the_patch_holds_exactly_the_work_of_the_accepted_steps(data, tmp_path, seed):
    project, (steps, ways) = repository(tmp_path / "repo", FILES), random_plan(random.Random(seed))
    before = stamps(project)
    await drive(data, project, steps, ways)
    check_patch(data, project, ways, before)
