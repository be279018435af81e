"""A person's decisions on runs at a terminal, with the calls that those decisions make."""

import sys

from workings.cli.history import show_stored
from workings.cli.summaries import show_summaries
from workings.cli.terminal import err, out, print_json, say
from workings.core.run import Run
from workings.render.wording import clipped
from workings.render.working_view import whole
from workings.review import save_calibration
from workings.solver import Solver
from workings.solver.learning import calibrations
from workings.store import Review
from workings.store.plans import in_words


def decide(solver: Solver, run_id: str, review: Review, *, as_json: bool = False) -> bool:
    """Show any calls, and then record the decision. False if a call that was due was not made."""
    stored = solver.store.get(run_id)
    plan = solver.store.plan(review.checked_against(stored).applied_to(stored))
    is_due = bool(review.accepts_a_working and solver.tools and plan.waiting and not plan.obstacle)
    if is_due:
        for line in (*map(in_words, plan.begun), "Calls to make:", *map(str, plan.waiting)):
            say(line)
        if _is_attended() and err.input("Make them? [y/N] ", markup=False)[:1].lower() != "y":
            say("Nothing was recorded, and no call was made.")
            return False
    kept = solver.review(stored.id, review)
    if as_json:
        print_json(kept.to_json())
    else:
        say(f"Recorded: {kept.decision}.")
        for call in (call for call in kept.effects if not call.error):
            say(f"Earlier, {in_words(call)}" if call in plan.begun else in_words(call))
    if kept.notice:
        say(kept.notice)
    is_whole = len(kept.effects) == len(plan.calls)
    return not is_due or (is_whole and not kept.effects[-1].error)


def review_queue(solver: Solver, limit: int, *, as_json: bool) -> None:
    """At a terminal, ask for a decision on each run that abstained. Otherwise list them."""
    queue = solver.store.summaries(limit, queued=True)
    if as_json or not queue or not _is_attended():
        show_summaries(queue, as_json=as_json)
        return
    for summary in queue:
        show_stored(solver.store, summary.id, as_json=False)
        run = solver.store.get(summary.id)
        rivals = _rivals(run)
        for number, label in rivals.items():
            say(f"{number}: {label}")
        choices = "[a]pprove, " + "a rival's number, " * bool(rivals)
        typed = err.input(f"\n{choices}[c]orrect, [r]eject, [s]kip or [q]uit? ", markup=False)
        match typed[:1].lower():
            case "a" if run.leading_answer:
                decide(solver, run.id, Review(decision="approve"))
            case "c" if answer := err.input("The right answer: ").strip():
                decide(solver, run.id, Review(decision="correct", answer=answer))
            case "r":
                decide(solver, run.id, Review(decision="reject"))
            case "q":
                break
            case _ if typed.strip() in rivals:
                decide(solver, run.id, Review(decision="correct", candidate=int(typed)))
            case _:
                say("It stays in the queue.")


def calibrate_by_verdicts(solver: Solver, *, as_json: bool) -> None:
    fits = calibrations(solver.store)
    saved = {model: str(save_calibration(model, fit)) for model, fit in fits.items()}
    if as_json:
        print_json({"calibrations": saved})
    for model, fit in () if as_json else fits.items():
        kinds = ", ".join(fit.kinds)
        say(f"Fitted {model} to {fit.examples} verdicts, for {kinds}. Saved in {saved[model]}.")


def _rivals(run: Run) -> dict[str, str]:
    """Each other answer with its calls, by the number of a candidate that gave it."""
    seen, rivals = [], {}
    for at, one in sorted(enumerate(run.candidates), key=lambda pair: pair[0] != run.leader):
        calls = list(map(str, one.deferred_calls))
        if one.answer and (gave := (whole(one.answer), calls)) not in seen:
            seen.append(gave)
            if at != run.leader:
                rivals[str(at)] = ", ".join([clipped(one.answer.text, 60), *calls])
    return rivals


def _is_attended() -> bool:
    return sys.stdin.isatty() and out.is_terminal
