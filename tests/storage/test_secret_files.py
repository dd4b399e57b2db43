import gzip

import pytest

from squad_core import projects
from squad_core.documents.materials import gather, survey
from squad_core.model.errors import Refused
from squad_core.secrets import secret_files
from tests.documents.documents import docx, paragraph, pdf, zipped
from tests.made_up import noise, private_key
from tests.repositories import repository, write

KEY, TOKEN = private_key("f"), "gh" + "p_" + noise("f")


NAMES = "prod.env server.key .pgpass id_rsa_work aws-credentials.json a/b/.ENV.Local .env.bak Secrets.YAML"
SECRET = dict.fromkeys(NAMES.split(), b"text") | {
    "notes.txt": KEY.encode(),
    "wide.txt": KEY.encode("utf-16"),
    "late.log": b"." * (128 * 1024 - 10) + f" {TOKEN}".encode(),
    "old.jar": zipped({"inner.zip": zipped({"x": KEY})}),
    "log.gz": gzip.compress(TOKEN.encode()),
    "setup.docx": docx(paragraph(TOKEN[:2], TOKEN[2:])),
    "setup.pdf": pdf([TOKEN]),
}
ORDINARY = dict.fromkeys(
    ["keyboard.md", "tokenizer.py", "id_rsa.pub", "secrets.py", "credentials/a.md"], b"text"
) | {
    ".env.example": b"API_KEY=your-key-here\nDB_PASSWORD=changeme\n",
    "password-policy.docx": docx(paragraph("Password: at least twelve characters.")),
    "talk.key": zipped({"Index/Slide.iwa": "slide"}),
    "site.pem": KEY.replace("RSA PRIVATE KEY", "CERTIFICATE").encode(),
    "public.key": KEY.replace("RSA PRIVATE", "PUBLIC").encode(),
}


def files_in(folder):
    return {str(each.relative_to(folder)) for each in folder.rglob("*") if each.is_file()}


def test_a_folders_secrets_are_listed_and_never_copied(tmp_path):
    given = write(tmp_path / "in", SECRET | ORDINARY)
    (given / "link.txt").symlink_to("prod.env")
    materials = gather(survey([given]), tmp_path / "context")
    assert {each.path for each in materials if "withheld" in each.notice} == {*SECRET, "link.txt"}
    assert files_in(tmp_path / "context/materials") == set(ORDINARY)
    assert files_in(tmp_path / "context/materials_text") <= set(ORDINARY)


def test_a_secret_that_is_named_on_its_own_is_read(tmp_path):
    given = write(tmp_path / "in", SECRET)
    assert gather(survey([given / "notes.txt"]), tmp_path / "context")[0].text_path


@pytest.mark.parametrize("git", [True, False])
def test_a_projects_untracked_secrets_are_withheld_and_no_patch_touches_them(tmp_path, git):
    source, run = tmp_path / "source", tmp_path / "data/runs/1"
    if git:
        repository(source, {"test.env": "A=1\n"})
    write(source, {".env": b"A=mine\n", "src/deploy": KEY.encode(), "new.py": b"password = ask()\n"})
    project = projects.copy_project(source, str(run), tmp_path / "data")
    projects.Tree(str(run)).set(project.base)
    assert project.withheld == (".env", "src/deploy")
    copied = {each for each in files_in(run / "project") if not each.startswith(".git")}
    assert copied == {"new.py", *(["test.env"] if git else [])}
    assert projects.Tree(str(run)).snapshot() == project.base
    (run / "project/.env").write_text("A=theirs\n")
    projects.write_patch(str(run), project.base, projects.Tree(str(run)).snapshot(), str(run / "patch"))
    with pytest.raises(Refused, match=r"\.env"):
        projects.apply_patch(project, run / "patch")
    assert (source / ".env").read_text() == "A=mine\n"


def test_a_call_that_ends_in_a_string_is_code_and_no_secret():
    assert secret_files.why_in_text(['self.lex_token = make_token("ARGUMENT", pos)\n']) == ""
