# ruff: noqa: F821, B018
# The sandbox provides `wf` and `inputs`, and the last expression is the step's output.

wf.step("Reading the items")
items = [item.strip() for item in inputs["items"].split(",") if item.strip()]
wf.tool("set_fields", fields={"items": len(items)})

title = wf.ask("What is the checklist called?", default="Release")

wf.step("Writing the checklist")
checklist = "\n".join([f"# {title}", "", *(f"- [ ] {item}" for item in items)])
wf.artifact("checklist.md", checklist)
checklist
