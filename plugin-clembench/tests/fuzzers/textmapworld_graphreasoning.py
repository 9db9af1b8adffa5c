"""A fuzzer that moves at random, and reports small graphs as valid and invalid Python literals."""

ROOM_NAMES = ["Hall", "hall", "Den", "Loft", "Yard"]
UNUSUAL_EDGES = [
    '"Hall"',
    '("Den",)',
    '("Den", "Loft", "Yard")',
    "(1, 2)",
    "...",
    "null",
    '(b"a", b"b")',
    '{0: "a", 1: "b"}',
]
UNUSUAL_ACTIONS = ["go:north", "GO: North", "GO:\rsouth", "GO: up", "done", "DONE.", ""]
EXTRA_ENTRIES = [', "action": "DONE", "x": {"y": {}}', ', "action": 1, "x": {"y": {}}', ', "graph": {"edges": {}}']


def generate_reply(case, request, random):
    def choose_rarely(unusual_values, default):
        return random.choice(unusual_values) if random.random() < 0.03 else default

    prompt = request.messages[-1]["content"].rpartition("\n")[2]
    exit_directions = [direction for direction in ("north", "east", "south", "west") if direction in prompt]
    action = choose_rarely(
        UNUSUAL_ACTIONS, "DONE" if random.random() < 0.3 else f"GO: {random.choice([*exit_directions * 5, 'west'])}"
    )
    nodes = random.sample(ROOM_NAMES, random.randrange(5))
    edges = [
        choose_rarely(UNUSUAL_EDGES, repr(tuple(random.choices(ROOM_NAMES, k=2)))) for _ in range(random.randrange(5))
    ]
    separator = random.choice(["", " ", "\n"])
    graph = f'{{"nodes":{separator}{nodes},{separator}"edges": {{"north": [{", ".join(edges)}], "south": []}}}}'
    action_key, graph_key = choose_rarely(["Action"], "action"), choose_rarely(["GRAPH"], "graph")
    graph, extra_entry = choose_rarely(["{...}"], graph), choose_rarely(EXTRA_ENTRIES, "")
    return f'{{{separator}"{action_key}": "{action}", "{graph_key}": {graph}{extra_entry}}}'
