"""PrivateShared: a seat fills in a questioner's form, and is probed on what the questioner knows so far."""

from panelbench import Source
from panelbench_clembench.sources import declare_pinned_file

ANSWERER, QUESTIONER = "answerer", "questioner"
MAX_CALLS = 1215


def _declare_form_sources(name: str, requests_sha256: str, probes_sha256: str) -> tuple[Source, Source]:
    directory = f"privateshared/resources/texts/{name}"
    return declare_pinned_file(f"{directory}/requests.json", requests_sha256), declare_pinned_file(
        f"{directory}/probing_questions.json", probes_sha256
    )


WORDS = declare_pinned_file(
    "privateshared/resources/en_words.json", "49392414c8b8bc8a58aa2399534a808c6784fd89bad07cb80b2fd285d4d30a53"
)
REPROMPTS = declare_pinned_file(
    "privateshared/resources/texts/reprompts.json",
    "4d32d056d75aba361322838354500621919b4fe8580dfa363b8e2e3298e0635c",
)
FORMS = {
    "travel-booking": _declare_form_sources(
        "travel-booking",
        "64476acc0d0153200d237983d272b9a54ecf933ccbe435e74a8e0f3102af5085",
        "17897c22021820e0658b97ce7268a6446148ee733e2aa2a620e5ad72f14e0280",
    ),
    "job-interview": _declare_form_sources(
        "job-interview",
        "a9c9450927b5e57c32e17eb594905ab96e689bb40cc5c74a689210832e6dcef2",
        "c67e2ad989dfc2de1898fa08a9dfb8862a4db33532ae4e1878b549097552e3b3",
    ),
    "restaurant": _declare_form_sources(
        "restaurant",
        "3ab44ad329f94693e44c161539c2c353ec42ff6412a03c3d67a86118c32a0dfe",
        "06ff5587f9a0c3ae1f1d1c9e52eeb7f78bff3b32c51b6725eb57474821369aa2",
    ),
    "things-places": _declare_form_sources(
        "things-places",
        "85341e1693f4dcec72fff815631e740a1d1e3b9c558f0c9b6f9de034430a7f9c",
        "1d47a20dcb44207fe3d7c603422378a0bece93e8b389510a30d266a211ab1901",
    ),
    "letter-number": _declare_form_sources(
        "letter-number",
        "e2a2d0fe6586e9f5e0b05437487e02d8c47af47208f6d0c62307460ebc882df4",
        "4baf1aeb48fddeb29034b7bf136362bc66557df312a5d1911b722307b9f26ba2",
    ),
}
