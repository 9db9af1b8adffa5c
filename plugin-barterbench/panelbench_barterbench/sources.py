"""The pinned upstream files."""

from collections.abc import Sequence

from panelbench import Source, Upstream
from panelbench_barterbench.templates import extract_literals

REPOSITORY = "JamesEBall/BarterBench"
COMMIT = "54b864401569c1bc13a323faad8469f24c0ba544"
LICENCE = "MIT by README badge; no LICENSE file"
HASHES = {
    "README.md": "c75a00225f575848cc557bfc2852cc00ea8a7e704efc25c4ef75a98bf238e2fe",
    "scenarios/spice_wars.json": "a3dbe25e1bb5a3a2269a50663146d3c55357ac9532e2d04d2b6c25c97004d5c1",
    "agent.py": "516f60d993f09331097ee5e304c1a66bc9bc2c9e920b999e3bb73fb6bf38857c",
    "scoring.py": "2b1390e8ed7327cc8bd308742b63e90535959461234863f0d886aa1241a89b00",
    "solvability.py": "7f25cd9ab2c9f7f10b62ade0e39d18bc1adbd20cd2e4eabba404bd938eef752a",
    "engine.py": "f9c90172c1e8695e2a49d68ed1ce686d2d98f126b5bbecdd48982fe87056d289",
    "scenario_gen.py": "45623efc833c5e33f755a22b3af69047e1fa1f915be3c252cd7669ffbbb201f0",
    "elo.py": "8c41f2def5ef095e265d29d7885ca6bbd94f2391d4f7608fb041f2f6980f69e7",
}
_TEMPLATE_FILES = ("agent.py", "scoring.py")


def _make_source(path: str, *companion_files: Source) -> Source:
    return Source(
        path=f"barterbench/{path}",
        url=f"https://raw.githubusercontent.com/{REPOSITORY}/{COMMIT}/{path}",
        sha256=HASHES[path],
        licence=LICENCE,
        credit=REPOSITORY,
        beside=companion_files,
    )


def _derive_wording(files: Sequence[bytes]) -> bytes:
    return extract_literals(dict(zip(_TEMPLATE_FILES, files, strict=True)))


README = _make_source("README.md")
SPICE_WARS = _make_source("scenarios/spice_wars.json", README)
WORDING = Source(
    path="barterbench/wording.json",
    sha256="9cfa0e34e84c5666ddc43dffef752f7b9bbf6d7476fdfc0f54beeb29eea8348c",
    licence=LICENCE,
    credit=REPOSITORY,
    derived_from=tuple(map(_make_source, _TEMPLATE_FILES)),
    derive=_derive_wording,
    beside=(README,),
)
UPSTREAM = Upstream(
    repository=REPOSITORY,
    commit=COMMIT,
    files={path: sha256 for path, sha256 in HASHES.items() if path.endswith(".py")},
    adapter="panelbench_barterbench.adapter:EngineAdapter",
    bridge="panelbench_barterbench.bridge:EngineBridge",
    python=(3, 11),
)
