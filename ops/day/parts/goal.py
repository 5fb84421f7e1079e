"""Keeps a conversation working towards the goal that `night goal` gave it."""

from ops.day.event import Event


def handle(event: Event) -> None:
    known = event.conversation
    if not known.goal or known.goal.get("ended"):
        return
    import msgspec

    from ops.day import goal as goals
    from pm.text import code, one_line

    goal = goals.of(known)
    assert goal
    text = one_line(goal.text, 600)
    if event.name == "SessionStart":
        event.tell_claude(f"This conversation has a goal: {text}\nIt is met when {code(goal.check)} passes.")
        return
    if any(task.get("type") == "subagent" for task in event.payload.get("background_tasks") or ()):
        return  # its result starts another turn, and the check can wait for the end of that one
    goals.after_a_turn(known, goal)
    with event.changing() as conversation:
        if conversation.goal != known.goal:  # cleared or replaced while the check ran
            return
        conversation.goal = msgspec.to_builtins(goal)
    if goal.ended == "met":
        event.tell_person(f"Goal met: {code(goal.check)} passes.")
    elif goal.ended:
        event.tell_person(" ".join([f"The goal ended unmet: {goal.ended}.", *goal.wrong.splitlines()[:1]]))
    else:
        event.keep_working(
            f"The goal is not met yet (turn {goal.turns} of {goal.max_turns}): {text}\n{goal.wrong}"
        )
