"""Adventuregame: one seat plays a text adventure, by typing commands to an interpreter."""

from panelbench_clembench.sources import declare_pinned_file

ADVENTURER, NARRATOR = "adventurer", "narrator"

_HASHES = {
    "basic_actions_v2_invlimit.json": "8367358be057c273c8d7d80c484aaf593424fa009efeaff30b2c6adbe6909850",
    "home_domain_invlimit.json": "3f4902299d2815c44be9cd05573c020b0a9d2ea8d0b75681b3eb411a2ef68cb8",
    "home_entities.json": "49e76e7d2d0aec78185341ebb526c04c12d0820c4a9d822d460ff76009fc6d6b",
    "home_rooms.json": "9253f08d3a1aaf916d921c8c834658c125c030b402394dcd60bfbb7f8047c587",
    "witch_actions_core.json": "d85fc92b339cba2faf33f57e223bbe6d34e4ccf87f27db6d5fb46703a34652dd",
    "witch_domain_core.json": "81fcc75dcc0808b2ab8ddf865dd704d29c6c17d9a9ce384d12ffd6d75e3f6ab9",
    "witch_entities.json": "fb8ac36ab12446751ebbc3660c9c82658c92116aac3a5dab84b113de72a34344",
    "witch_rooms.json": "3b0264e8d62f74c993d638ebc45e9894278acd06cea7118fc71b0a0504359da7",
}
DEFINITIONS = {
    name: declare_pinned_file(f"adventuregame/resources/definitions/{name}", sha256) for name, sha256 in _HASHES.items()
}
GRAMMAR = declare_pinned_file(
    "adventuregame/resources/grammar_core.json", "fe6fce900762a1570298e19b0ac547f8cf3d6af8ad8bfbdcd2fc18f20035ee61"
)
