"""Extracts the prompt strings that are embedded in upstream's source code, which is parsed and never executed."""

import ast
import json
from collections.abc import Iterator, Sequence

from panelbench import ReadSource, Source
from panelbench_clembench.instances import parse_json
from panelbench_clembench.sources import LICENCE, RELEASE_COMMIT, declare_pinned_file

# Some of these files supply no prompt that a game uses, but the derived file and its hash cover all of them.
_LATER_COMMIT_HASHES = {
    "adventuregame/if_wrapper.py": "da34efbc8ef3d36a9b8c4ab789517456f294a12d1d4717376c7829ae692fce5d",
    "adventuregame/master.py": "202876447e34be551d1500a8cdba6c935ed60f345073ba0c46ee5ab94e6e25da",
    "air_balloon_survival/master.py": "470870065276cb2f57a87374441f35155471560820e82dc506f540bdb8af746f",
    "dond/master.py": "c9278ae5c2f349f778723a883310bc845747cf5aaa7362fc938b0ff31f5c11fd",
    "guesswhat/master.py": "57876e27c5e32135cd46f6aa77761e90bbddf38ec7dd08604c895dd2d2b94509",
    "imagegame/master.py": "02b84bb9145fed29e546dbac4f286fa6ea3739c53e6eaec22c33b34dda8886a0",
    "textmapworld/textmapworld_graphreasoning/master.py": (
        "601367d3ddfdfd64d927d27b63d5cbab848ffc6fe4c45fc4de95a08d2ca2d429"
    ),
    "textmapworld/textmapworld_specificroom/master.py": (
        "d2402fef325bc67a0d0e124e6c39faab2aaec429e4984cfbd0a1c39c323f753a"
    ),
    "wordle/master.py": "45dbd8be97170e3af47833bef5cc001e847c748a9319b4200d36d2ee8a254644",
    "wordle/utils/guessvalidator.py": "88431ac020531432756556686375b8702161b4f30cccb390b4074af1550d9c4b",
}
_RELEASE_COMMIT_HASHES = {
    "clean_up/master.py": "cb8d5963599afed045619cca3448f33ea2a5c5e475b899862a7e50431596bfb5",
    "clean_up/resources/game_state/game_state.py": "7764da3cece849e6e94a6745479a95c4c2e96b9fa5013f7955d0d36f4613dd64",
    "codenames/master.py": "db96bb2d6fa2abcc40f27a6cd96682d92f362107d68ee97f2c47a0481c890e13",
    "codenames/players.py": "d9a8a8970a104fe09d17ffcf3d2a3ccd4a3cd27598e1cdf3c75229366f6f1101",
    "codenames/validation_errors.py": "32a98ad22962a797a9dfb9770db4c59d7953b6f655e8e564e7715629eb66cb2c",
    "matchit_ascii/master.py": "5d915dde34ab6eaf8d6b07a441f3b6f64583f6c4abff9ecd6f7f444bbead0e7a",
}


def _derive_prompt_file(files: Sequence[bytes]) -> bytes:
    texts = {
        path: {location: text for location, text in _iter_strings(ast.parse(code)) if " " in text or "\n" in text}
        for path, code in zip([*_LATER_COMMIT_HASHES, *_RELEASE_COMMIT_HASHES], files, strict=True)
    }
    return json.dumps(texts, sort_keys=True, indent=0).encode()


def _iter_strings(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Yield ("line:column", text) for each outermost string except docstrings. An f-string has `{}` per placeholder."""
    match node:
        case ast.Expr(ast.Constant()):
            pass
        case ast.Constant(str(text)):
            yield f"{node.lineno}:{node.col_offset}", text
        case ast.JoinedStr(parts):
            pieces = (str(part.value) if isinstance(part, ast.Constant) else "{}" for part in parts)
            yield f"{node.lineno}:{node.col_offset}", "".join(pieces)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _iter_strings(child)


PROMPT_TEXTS = Source(
    path="clembench/wording.json",
    sha256="9d1986450c386de8db1dfd650331d41e98e9eb53187f256c5eca0ae96b68b6c4",
    licence=LICENCE.licence,
    credit=LICENCE.credit,
    derived_from=(
        *(declare_pinned_file(path, sha256) for path, sha256 in _LATER_COMMIT_HASHES.items()),
        *(declare_pinned_file(path, sha256, RELEASE_COMMIT) for path, sha256 in _RELEASE_COMMIT_HASHES.items()),
    ),
    derive=_derive_prompt_file,
    beside=(LICENCE,),
)


def load_prompt_texts(read_source: ReadSource, path: str, **locations: str) -> dict[str, str]:
    """Map each keyword in `locations` to the string at that "line:column" in upstream's file `path`.

    Example: `load_prompt_texts(read_source, "dond/master.py", hello="12:8")`.
    """
    texts_by_location = parse_json(read_source(PROMPT_TEXTS))[path]
    return {name: texts_by_location[location] for name, location in locations.items()}


def fill_placeholders(text: str, *values: object) -> str:
    """Replace each `{}` in `text` with the next of `values`. Unlike `str.format`, this ignores other braces."""
    first_piece, *other_pieces = text.split("{}")
    return first_piece + "".join(f"{value}{piece}" for value, piece in zip(values, other_pieces, strict=True))
