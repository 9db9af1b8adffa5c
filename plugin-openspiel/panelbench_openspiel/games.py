"""The games, with their descriptions and ladders of opponents."""

from attrs import evolve

from panelbench_openspiel.boards import (
    ChessRules,
    ConnectFourRules,
    DotsAndBoxesRules,
    GridRules,
    HexRules,
    NimRules,
    TicTacToeRules,
)
from panelbench_openspiel.poker import KuhnRules, LeducRules
from panelbench_openspiel.rules import Rules

MAX_CHESS_MOVES = 200
SOLVED_LADDER = ("random", "mcts-15", "perfect")
POKER_LADDER = ("random", "half-random", "equilibrium")
SQUARE_NOTATION = "A move is a cell's column letter and row number, such as b3."
STEP_NOTATION = "A move is the square that your piece leaves, then the square that it enters, such as a2a3."

TIC_TAC_TOE = TicTacToeRules(
    name="tic_tac_toe",
    title="tic-tac-toe",
    game_string="tic_tac_toe",
    description="Players take turns to mark an empty cell. Three of your marks in a row, column or diagonal win. "
    "A full board without such a line is a draw.",
    notation=SQUARE_NOTATION,
    roles=("X", "O"),
    column_count=3,
    opponents=SOLVED_LADDER,
    reference="perfect",
    typical_move_count=8,
)
NIM = NimRules(
    name="nim",
    title="Nim",
    game_string="nim(pile_sizes=1;3;5;7,is_misere=True)",
    description="Players take turns to remove one or more objects from a single pile. "
    "Whoever takes the last object loses.",
    notation="A move is a pile's letter and the number of objects to remove: C2 removes two from pile C.",
    roles=("the first player", "the second player"),
    opponents=SOLVED_LADDER,
    reference="perfect",
    typical_move_count=8,
)
DOTS_AND_BOXES = DotsAndBoxesRules(
    name="dots_and_boxes",
    title="Dots and Boxes",
    game_string="dots_and_boxes(num_rows=2,num_cols=2)",
    description="Players take turns to draw a horizontal or vertical line between two adjacent dots (+). "
    "Whoever draws the fourth side of a box owns it and moves again. When all lines are drawn, the player with more "
    "boxes wins, and two each is a draw.",
    notation="A move is the two dots to join, each as a column letter and a row number, such as a1b1.",
    roles=("X", "O"),
    opponents=SOLVED_LADDER,
    reference="perfect",
    typical_move_count=12,
)
CLOBBER = GridRules(
    name="clobber",
    title="Clobber",
    game_string="clobber(rows=3,columns=4)",
    description="On your turn, move one of your pieces onto a horizontally or vertically adjacent piece of your "
    "opponent, which is removed. A player who cannot move loses.",
    notation=STEP_NOTATION,
    roles=("O", "X"),
    column_count=4,
    is_numbered_upwards=True,
    opponents=SOLVED_LADDER,
    reference="perfect",
    typical_move_count=7,
)
HEX = HexRules(
    name="hex",
    title="Hex",
    game_string="hex(board_size=5)",
    description="Players take turns to mark an empty cell. X wins with a chain of touching cells from the top row to "
    "the bottom row, and O with one from the left column to the right column. A cell touches up to six others: b2 "
    "touches a2, c2, b1, c1, a3 and b3. There is no swap rule.",
    notation=SQUARE_NOTATION,
    roles=("X", "O"),
    column_count=5,
    opponents=("random", "mcts-100", "mcts-1000"),
    typical_move_count=15,
)
SMALL_HEX = evolve(
    HEX,
    name="hex_3x3",
    game_string="hex(board_size=3)",
    column_count=3,
    opponents=SOLVED_LADDER,
    reference="perfect",
    typical_move_count=6,
)
CONNECT_FOUR = ConnectFourRules(
    name="connect_four",
    title="Connect Four",
    game_string="connect_four",
    description="Players take turns to drop a piece into a column, where it falls to the lowest empty cell. Four of "
    "your pieces in a horizontal, vertical or diagonal line win. A full board without such a line is a draw.",
    notation="A move is a column number, from 1 on the left to 7 on the right.",
    roles=("X", "O"),
    column_count=7,
    opponents=("random", "mcts-10", "mcts-100", "mcts-1000"),
    typical_move_count=20,
)
BREAKTHROUGH = GridRules(
    name="breakthrough",
    title="Breakthrough",
    game_string="breakthrough(rows=6,columns=6)",
    description="B advances towards row 1, and W towards row 6. On your turn, move one piece one row forward: "
    "straight or diagonally onto an empty square, or diagonally onto an opponent's piece, which is captured. "
    "You win by reaching the farthest row, or by capturing every opposing piece.",
    notation=STEP_NOTATION,
    roles=("B", "W"),
    column_count=6,
    is_numbered_upwards=True,
    opponents=("random", "mcts-50", "mcts-500"),
    typical_move_count=25,
)
OTHELLO = GridRules(
    name="othello",
    title="Othello",
    game_string="othello",
    description="On your turn, place a disc so that it and another of your discs enclose an unbroken horizontal, "
    "vertical or diagonal line of your opponent's discs. All enclosed discs become yours. You pass if, and only if, "
    "you have no such move. When neither player can move, the one with more discs wins, and equal counts draw.",
    notation="A move is a cell's column letter and row number, such as b3, or the word pass.",
    roles=("X", "O"),
    column_count=8,
    opponents=("random", "mcts-20", "mcts-200"),
    episodes_per_seat=10,
    typical_move_count=60,
)
CHESS = ChessRules(
    name="chess",
    title="chess",
    game_string="chess",
    description="The standard rules apply. Upper-case letters are White's pieces. Threefold repetition and the "
    f"fifty-move rule draw automatically, as does reaching {MAX_CHESS_MOVES // 2} moves by each player.",
    notation="A move is in standard algebraic notation, such as Nf3, exd5 or O-O.",
    roles=("White", "Black"),
    opponents=("random", "minimax-1", "minimax-2"),
    reference="minimax-1",
    episodes_per_seat=10,
    max_moves=MAX_CHESS_MOVES,
    typical_move_count=80,
)
KUHN_POKER = KuhnRules(
    name="kuhn_poker",
    title="one hand of Kuhn poker",
    game_string="kuhn_poker",
    description="The deck has three cards: J, Q and K, from lowest to highest. Each player puts 1 chip in the pot and "
    "gets one private card. In turn, a player may check or bet 1 chip. After a bet, the other player must call for "
    "1 chip or fold, which loses the pot. After a call or two checks, the higher card wins the pot. "
    "Your score is the number of chips that you gain or lose.",
    notation="A move is one word: check, bet, call or fold.",
    roles=("the first player", "the second player"),
    deck="JQK",
    deal_size=2,
    max_chips=2,
    opponents=POKER_LADDER,
    reference="equilibrium",
    episodes_per_seat=120,
    typical_move_count=2,
)
LEDUC_POKER = LeducRules(
    name="leduc_poker",
    title="one hand of Leduc poker",
    game_string="leduc_poker",
    description="The deck has two each of J, Q and K, from lowest to highest. Each player puts 1 chip in the pot and "
    "gets one private card. There are two betting rounds, each opened by the first player, and one public card is "
    "revealed between them. A bet or raise is 2 chips in round 1 and 4 chips in round 2. A round allows one bet and "
    "one raise, and ends with a call or two checks. Folding loses the pot. After round 2, a card that pairs the public "
    "card wins the pot; otherwise the higher card wins, and equal cards split it. "
    "Your score is the number of chips that you gain or lose.",
    notation="A move is one word: check, bet, call, raise or fold.",
    roles=("the first player", "the second player"),
    deck="JJQQKK",
    deal_size=3,
    max_chips=13,
    opponents=POKER_LADDER,
    reference="cfr-5",
    episodes_per_seat=120,
    typical_move_count=5,
)

RULES_BY_GAME: dict[str, Rules] = {
    rules.game_name: rules
    for rules in (
        *(TIC_TAC_TOE, NIM, DOTS_AND_BOXES, CLOBBER, SMALL_HEX),
        *(HEX, CONNECT_FOUR, BREAKTHROUGH, OTHELLO, CHESS),
        *(KUHN_POKER, LEDUC_POKER),
    )
}
