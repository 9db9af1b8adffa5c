"""The rules and scores of MatchIt."""

from contextlib import suppress

from attrs import frozen

from panelbench import Case, Replay, Table
from panelbench_clembench.dialogue import Speaker, fill_template
from panelbench_clembench.faults import quote_text
from panelbench_clembench.games.matchit_ascii import SEATS
from panelbench_clembench.instances import Json
from panelbench_clembench.scoring import NativeScores, build_outcome_scores, build_request_counts


class _Aborted(Exception):
    """Aborts the episode, after the fault has been logged."""


@frozen
class _Player:
    table: Table
    data: Json
    speaker: Speaker

    async def ask_tagged(self, kind: str, prompt: str) -> str:
        reply, tag = await self.speaker.ask(self.table, prompt), self.data["tags"][kind]
        if reply.partition("\n")[0].partition(" ")[0] != tag:
            self.speaker.log_fault(
                self.table, "wrong_tag" if reply else "empty_reply", reply=quote_text(reply), tag=tag
            )
            raise _Aborted
        self.table.log("tagged")
        return reply

    async def ask_description(self) -> str:
        return await self.ask_tagged(
            "description", fill_template(self.data["prompt"], GRID=self.data["grids"][self.speaker.seat])
        )

    async def ask_answer(self, forwarded_text: str, question: str) -> str:
        return await self.ask_tagged("answer", f"{forwarded_text}\n{question}{self.data['ask_for_answer']}")

    async def ask_decision(self, prompt: str) -> None:
        data, reply = self.data, await self.ask_tagged("decision", prompt)
        choices = {f"{data['tags']['decision']} {choice}".lower(): choice for choice in (data["right"], data["wrong"])}
        if (choice := choices.get(reply.lower().strip(".\n"))) is None:
            self.speaker.log_fault(self.table, "unclear_decision", reply=quote_text(reply))
            raise _Aborted
        self.table.log("decision", seat=self.speaker.seat, choice=choice, right=choice == data["right"])


async def play(table: Table, case: Case, seed: int) -> None:
    data = case.data
    first, second = (_Player(table, data, Speaker(seat)) for seat in SEATS)
    with suppress(_Aborted):
        description = data["introduction"] + await first.ask_description()
        forwarded_text = data["introduction"] + await second.ask_description()
        prompt = f"{description}\n{data['ask_for_question']}"
        for _ in range(data["questions"]):
            answer = await first.ask_answer(forwarded_text, await second.ask_tagged("question", prompt))
            prompt = data["ask_for_question"]
            forwarded_text = await second.ask_answer(answer, await first.ask_tagged("question", prompt))
        await second.ask_decision(data["ask_for_decision"])
        await first.ask_decision(f"{forwarded_text}\n{data['ask_for_decision']}")


def compute_native_scores(replay: Replay) -> NativeScores:
    """A decision with a valid tag and invalid text counts as two requests: one parsed and one violated."""
    parsed_count, violated_count = len(replay.logged("tagged")), len(replay.logged("invalid"))
    correct_count = sum(decision["right"] for decision in replay.logged("decision"))
    won = correct_count == len(SEATS)
    return NativeScores(
        {
            **build_request_counts(parsed_count + violated_count, parsed_count, violated_count),
            **build_outcome_scores(aborted=bool(violated_count), won=won),
            "Main Score": None if violated_count else 100 * won,
            "Player Score": None if violated_count else 50 * correct_count,
        }
    )
