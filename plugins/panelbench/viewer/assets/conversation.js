// Renders an episode's calls as a transcript, for all seats or for one.
// A call's request is the first `kept` messages of the call `base`, followed by the messages in `added`.

const ITEMS_PER_BATCH = 300;
const MAX_INLINE_PROMPT_LENGTH = 240;
const MAX_RELAY_OVERHEAD_LENGTH = 40;

/**
 * If `call` repeats its seat's previous request with text appended to the last user message, renders only that text.
 * Such prompts are logs that often hold boards, so they get a fixed-width font. Otherwise returns null.
 */
function renderAppendedText({ seat, previousSeatCall, base, kept, added }) {
  const [message, previousMessage] = [added[0], previousSeatCall?.added.at(-1)];
  const isAppended =
    base === previousSeatCall &&
    added.length === 1 &&
    kept === previousSeatCall?.kept + previousSeatCall?.added.length - 1 &&
    [message, previousMessage].every((candidate) => candidate?.role === "user" && candidate.content) &&
    message.content.startsWith(previousMessage.content);
  if (!isAppended) return null;
  const text = message.content.slice(previousMessage.content.length).replace(/^\n+/, "");
  return html("div.prompt.appended", {}, html("span.role", {}, `appended for ${seat}`), renderLongText(text));
}

/**
 * Renders the last user message of `call`. Returns null if it only relays the reply to `previousCall`,
 * or if `call` starts a new conversation and ends with the same message as `previousCall`.
 */
function renderPrompt(call, previousCall) {
  const getLastUserMessage = (sourceCall) => sourceCall?.added.findLast((message) => message.role === "user")?.content;
  const [text, previousReply] = [getLastUserMessage(call), previousCall?.reply?.content?.trim()];
  const isRelay =
    previousReply && text?.includes(previousReply) && text.length < previousReply.length + MAX_RELAY_OVERHEAD_LENGTH;
  if (!text || isRelay || (!call.kept && text === getLastUserMessage(previousCall))) return null;
  const label = html("span.role", {}, `to ${call.seat}`);
  if (text.length <= MAX_INLINE_PROMPT_LENGTH && !text.trim().includes("\n")) {
    return html("div.prompt", {}, label, html("span.text", {}, text));
  }
  const preview = html("span.preview", {}, text.slice(0, MAX_INLINE_PROMPT_LENGTH));
  return renderDisclosure([label, preview], () => renderLongText(text), "details.prompt");
}

function renderEvent([kind, data]) {
  const nonEmptyEntries = Object.entries(data).filter(([, value]) => value !== "" && value !== null);
  const fields = nonEmptyEntries.map(
    ([name, value]) => `${name} ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  const preview = html("span.preview", {}, truncateText(fields.join(" · "), MAX_INLINE_PROMPT_LENGTH));
  return renderDisclosure([html("span.role", {}, kind), preview], () => renderPreformatted(data), "details.event");
}

function renderRemark([, remark]) {
  const cell = remark?.kind === "Cell" ? remark : { text: String(remark), tone: "muted" };
  return html(`div.remark.${getToneClass(cell.tone)}`, { title: cell.hint }, renderLongText(String(cell.text)));
}

/** Returns one render function per transcript item, for `seat` or, if `seat` is falsy, for all seats. */
function listItemRenderers(seat, calls, remarks, events, seats) {
  const listCallRenderers = (call, index) => {
    if (seat && call.seat !== seat) return [];
    const renderRequest = () => (seat ? renderNewMessages(call) : renderPrompt(call, calls[index - 1]));
    return [() => [renderAppendedText(call) ?? renderRequest(), renderReply(call, seats)]];
  };
  const remarksByCallCount = Map.groupBy(remarks, ([callsBefore]) => callsBefore);
  const eventsByCallCount = Map.groupBy(events, ([, , callsBefore]) => callsBefore);
  const listLogRenderers = (callCount) => [
    ...(remarksByCallCount.get(callCount) ?? []).map((remark) => () => renderRemark(remark)),
    ...(eventsByCallCount.get(callCount) ?? []).map((event) => () => renderEvent(event)),
  ];
  return [
    ...listLogRenderers(0),
    ...calls.flatMap((call, index) => [...listCallRenderers(call, index), ...listLogRenderers(index + 1)]),
  ];
}

/** Returns the length of the prefix that `added` shares with the seat's previous call from the same `base`. */
function countSharedAddedMessages({ previousSeatCall, base, kept, added }) {
  if (!previousSeatCall || previousSeatCall.base !== base || previousSeatCall.kept !== kept) return 0;
  const isDifferent = ({ role, content }, index) =>
    role !== previousSeatCall.added[index]?.role || content !== previousSeatCall.added[index].content;
  const firstDifferenceIndex = added.findIndex(isDifferent);
  return firstDifferenceIndex < 0 ? 0 : firstDifferenceIndex;
}

/** Renders the messages that `call` adds, after a divider if it does not extend the seat's previous request. */
function renderNewMessages(call) {
  const { previousSeatCall, kept, added } = call;
  const isContinuation =
    previousSeatCall &&
    call.base === previousSeatCall &&
    kept === previousSeatCall.kept + previousSeatCall.added.length;
  const startsWithOwnReply =
    isContinuation && added[0]?.role === "assistant" && added[0].content === previousSeatCall.reply?.content;
  const sharedCount = countSharedAddedMessages(call);
  const note =
    kept + sharedCount
      ? `A request that starts from the first ${formatCount(kept + sharedCount, "message")} of an earlier one`
      : "A request that starts afresh";
  return [
    previousSeatCall && !isContinuation && !call.unfinished && html("p.divider", {}, note),
    added.slice(startsWithOwnReply ? 1 : sharedCount).map(renderMessage),
  ];
}

/** Calls `itemRenderers` lazily, ITEMS_PER_BATCH at a time. */
function renderConversation(itemRenderers) {
  const list = html(
    "div.conversation",
    {},
    !itemRenderers.length && html("p.empty", {}, "There are no calls to show."),
  );
  let renderedCount = 0;
  const loadMoreControls = html("div.load-more");
  function appendItems(count) {
    list.append(
      html(
        "div.batch",
        {},
        itemRenderers.slice(renderedCount, (renderedCount += count)).map((renderItem) => renderItem()),
      ),
    );
    if (renderedCount >= itemRenderers.length) loadMoreControls.remove();
  }
  setChildren(
    loadMoreControls,
    html("button", { click: () => appendItems(ITEMS_PER_BATCH) }, "Show more"),
    html("button", { click: () => appendItems(itemRenderers.length) }, "Show to the end"),
  );
  const container = html("div", {}, list, loadMoreControls);
  appendItems(ITEMS_PER_BATCH);
  return container;
}
