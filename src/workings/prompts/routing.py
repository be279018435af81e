"""Picking a pack from the question's words, with no model call."""

from workings.prompts.pack import Pack, named_packs

# The first of each wins a tie, and so takes questions with no cue at all.
WORD_PROBLEM_PACKS = ("arithmetic", "dates", "objects", "algorithms", "symbolic")
TABLE_PACKS = ("wrangling", "plots", "statistics")
END_LENGTH = 1_000


def pick_pack(question: str, *, has_tables: bool) -> Pack:
    """The pack with the most cues in the question."""
    # A pack's cues may take quadratic time, and a long question asks at one end or the other.
    is_long = len(question) > 2 * END_LENGTH
    text = (f"{question[:END_LENGTH]}\n{question[-END_LENGTH:]}" if is_long else question).lower()
    packs = named_packs(TABLE_PACKS if has_tables else WORD_PROBLEM_PACKS)
    return max(packs, key=lambda pack: sum(bool(cue.search(text)) for cue in pack.cues))
