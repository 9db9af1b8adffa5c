import { createInterface } from "node:readline";

const { OPENAI_BASE_URL, OPENAI_API_KEY, PANELBENCH_MODEL } = process.env;
const parameters = { type: "object", properties: { numbers: { type: "array", items: { type: "integer" } } } };
const tools = [{ type: "function", function: { name: "add", description: "Return the sum.", parameters } }];

async function negotiate(conversation) {
  const messages = [{ role: "system", content: `It is ${Temporal.Now.instant()}.` }, ...conversation];
  while (true) {
    const response = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
      method: "POST",
      headers: { Authorization: `Bearer ${OPENAI_API_KEY}`, "Content-Type": "application/json" },
      body: JSON.stringify({ model: PANELBENCH_MODEL, messages, tools }),
    });
    if (!response.ok) throw new Error(await response.text());
    const { message } = (await response.json()).choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      const total = JSON.parse(call.function.arguments).numbers.reduce((sum, number) => sum + number, 0);
      messages.push({ role: "tool", tool_call_id: call.id, content: String(total) });
    }
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify({ content: await negotiate(JSON.parse(line).messages) }));
}
