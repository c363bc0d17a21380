import asyncio
import re

from ctx_pipeline.strategies.sub_agents import SubAgents
from ctx_pipeline_tests.support.fakes import FakeModel, conversation, feed, make


def history(length, codes):
    return conversation(
        *((f"code{n}" if n in codes else "x") + " filler" * 8 for n in range(length))
    )


def reporting(prompt):
    return " ".join(re.findall(r"code\d+", prompt)) or "NONE"


async def test_workers_read_every_part_at_once_and_their_findings_become_one_brief():
    class Barrier(FakeModel):
        everyone = asyncio.Barrier(4)

        async def complete(self, request):
            if "filler" in request.messages[-1].content:
                await asyncio.wait_for(self.everyone.wait(), 5)
            return await super().complete(request)

    model = Barrier(reporting)
    memory = await feed(await make(SubAgents, 200, model, part_tokens=100), history(40, {2, 35}))
    assert not model.requests
    context = await memory.recall("Which codes?")
    assert context.text == "Findings from the conversation:\ncode2 code35\n"
    assert [prompt.count("filler") for prompt in model.prompts] == [80, 80, 80, 80, 0]
    assert all(prompt.endswith("Which codes?") for prompt in model.prompts)
    assert memory.malformed_replies == 0


async def test_many_findings_are_merged_in_rounds_and_stay_in_order():
    model, codes = FakeModel(reporting), range(0, 90, 10)
    memory = await make(SubAgents, 200, model, part_tokens=100, finding_tokens=33)
    context = await (await feed(memory, history(90, codes))).recall("Which codes?")
    assert context.passages[1].text.split() == [f"code{n}" for n in codes]
    assert len(model.requests) == 9 + 3 + 1


async def test_the_brief_stops_at_2000_tokens_however_large_the_budget():
    model = FakeModel(lambda prompt: reporting(prompt) + " more" * 9000)
    memory = await feed(await make(SubAgents, 20_000, model, part_tokens=100), history(20, {1, 11}))
    assert memory.ruler.total((await memory.recall("?")).passages) == 2000


async def test_an_unreadable_merge_is_counted_and_leaves_the_findings():
    model = FakeModel(lambda prompt: reporting(prompt) if "filler" in prompt else "")
    memory = await feed(await make(SubAgents, 200, model, part_tokens=100), history(20, {1, 11}))
    assert (await memory.recall("?")).passages[1].text == "code1\ncode11"
    assert memory.malformed_replies == 1


async def test_a_part_is_marked_as_a_prefix_that_other_questions_share():
    model = FakeModel(reporting)
    memory = await feed(await make(SubAgents, 200, model), history(3, {}))
    assert (await memory.recall("Which codes?")).text == ""
    assert model.prompts[0][model.requests[0].shared_prefix :] == "Which codes?"
