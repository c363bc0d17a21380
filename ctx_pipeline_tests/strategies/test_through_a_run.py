"""Strategies behind the real harness and a real SDK, against the loopback server."""

import re
from pathlib import Path

import yaml

from ctx_pipeline.benchmark.config import load_benchmark
from ctx_pipeline.benchmark.variants import variants_of
from ctx_pipeline.home import shipped
from ctx_pipeline_tests.support.loopback import ToolCall
from ctx_pipeline_tests.support.project import is_probe, pooled, reader, write_project


def agent(call):
    """Searches for the question's subject, reads the first hit, and stops."""
    if is_probe(call):
        return reader(call)
    results = [m["content"] for m in call.body["messages"] if m["role"] == "tool"]
    if not results:
        thing = re.search(r"Question: What is the (\w+) code", call.prompt)[1]
        return ToolCall("search", {"query": thing})
    entry = re.match(r"\[(\d+)\]", results[0])[1]
    return ToolCall("read", {"entries": entry}) if len(results) == 1 else "done"


def test_the_tools_example_offers_two_tools_and_twelve_as_native_calls(ctx, server):
    server.respond = agent
    example = yaml.safe_load(shipped("examples/tools.yaml").read_text(encoding="utf-8"))
    write_project(scripts=1, strategies=example["strategies"], analysis=example["analysis"])
    ctx("run", "benchmark.yaml", "--out", "out")
    assert {len(call.body.get("tools", [])) for call in server.calls} == {0, 2, 12}
    assert pooled("out", "evidence_retained")["few_tools@120"] == 1
    assert pooled("out", "llm_calls_per_run")["many_tools@120"] == 4 * (3 + 1)
    assert pooled("out", "malformed_replies")["many_tools@120"] == 0


def test_the_prompts_example_varies_the_prompt_and_nothing_else():
    file = shipped("examples/prompts.yaml")
    variants = variants_of(load_benchmark(file), file.parent)[:3]
    assert len({variant.system_prompt for variant in variants}) == 3
    assert len({(variant.use, variant.budget, variant.model) for variant in variants}) == 1


def test_a_rules_file_is_found_beside_the_benchmark_and_an_edit_reruns_it(ctx, server, monkeypatch):
    write_project(scripts=1, strategies=[{"name": "static", "options": {"rules": "RULES.md"}}])
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for rule in ("Use metres.", "Use litres."):
        Path("../RULES.md").write_text(rule)
        ctx("run", "../benchmark.yaml")
        assert f"Conversation:\n{rule}\n" in server.calls[-1].prompt
