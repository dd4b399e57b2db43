"""The export dialog."""

from pathlib import Path

from squad_tui.console.dialogs.export import ExportForm
from tests.exporting.reports import delivered
from tests.runs import until

REPORT = "# Q3: [b]销售\n\nSales grew."


async def pick(seat, downs):
    await seat.press("enter", *["down"] * downs, "enter")


async def test_a_word_file_is_offered_under_the_title_and_never_under_a_used_name(
    squad, seated, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = await delivered(squad, REPORT)
    async with seated(size=(120, 36)) as seat:
        for name in ("Q3 [b]销售.docx", "Q3 [b]销售 (2).docx"):
            exported = await seat.push(ExportForm(seat.app.link, done.id))
            await seat.sees(f"./{name}")
            await seat.press("ctrl+s")
            await until(lambda exported=exported: exported)
            assert exported == [Path(name)] and Path(name).read_bytes().startswith(b"PK")


async def test_a_typed_path_follows_the_format_and_a_folder_receives_the_document(
    squad, seated, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    done = await delivered(squad, REPORT)
    Path("taken.html").write_text("mine")
    async with seated(size=(120, 36)) as seat:
        exported = await seat.push(ExportForm(seat.app.link, done.id))
        await seat.sees("销售.docx")
        await seat.press("tab", "ctrl+u")
        await seat.paste("taken.docx")
        await seat.press("shift+tab")
        await pick(seat, 2)
        await seat.sees("taken.html")
        await seat.press("ctrl+s")
        await seat.sees("taken.html exists")
        await seat.press("ctrl+u")
        await seat.paste("out/")
        await seat.press("ctrl+s")
        await until(lambda: exported)
        assert "Sales grew." in Path("out/Q3 [b]销售.html").read_text()

        exported = await seat.push(ExportForm(seat.app.link, done.id))
        await seat.sees("销售.docx")
        await pick(seat, 3)
        await seat.sees(f"./{done.id}")
        await seat.press("ctrl+s")
        await until(lambda: exported)
        assert Path(done.id, "output.md").read_text().strip() == REPORT


async def test_a_key_exports_the_decision_record(squad, seated, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = await delivered(squad, REPORT)
    async with seated(size=(120, 36)) as seat:
        await seat.sees("completed")
        await seat.press("X")
        await seat.sees(name := f"decisions-{done.id}.html")
        await seat.press("ctrl+s")
        await until(lambda: Path(name).exists() and "</html>" in Path(name).read_text())
    assert ">Decision record</h1>" in Path(name).read_text()
